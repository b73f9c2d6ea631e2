// Builds the published package into dist/: a bundle for each kind of process, the packages' assets,
// the dashboard and the declarations.
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { buildBundles } from './build-bundles.mjs';
import { buildDashboard } from './build-dashboard.mjs';
import { buildDeclarations } from './build-declarations.mjs';
import { ROOT } from './root.mjs';

const DIST = join(ROOT, 'dist');

function copyAssets() {
  const filter = (path) => basename(path) !== '__pycache__';
  for (const name of readdirSync(join(ROOT, 'packages'))) {
    const assets = join(ROOT, 'packages', name, 'assets');
    if (existsSync(assets)) cpSync(assets, join(DIST, 'assets'), { recursive: true, filter });
  }
}

try {
  // Bundled before dist/ is emptied, so that a syntax error leaves the last build in place.
  const files = await buildBundles(DIST);
  rmSync(DIST, { recursive: true, force: true });
  for (const { path, text } of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, text.startsWith('#!') ? { mode: 0o755 } : {});
  }
  copyAssets();
  await Promise.all([
    buildDashboard(join(DIST, 'dashboard')),
    buildDeclarations(join(DIST, 'types')),
  ]);
} catch (error) {
  // esbuild has already printed its own errors, with their source lines.
  if (!error.errors) console.error(error);
  process.exitCode = 1;
}
