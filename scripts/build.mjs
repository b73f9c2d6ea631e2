// Builds the published package into dist/: a bundle for each kind of process, the packages' assets,
// the dashboard and the declarations.
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.mjs';
import { buildDeclarations } from './build-declarations.mjs';
import { ROOT } from './root.mjs';

const DIST = join(ROOT, 'dist');
const SHEBANG = '#!/usr/bin/env node\n';
const ENTRIES = {
  troupe: 'packages/cli/src/main.ts',
  index: 'packages/sdk/src/index.ts',
  testing: 'packages/cli/src/testing.ts',
  replica: 'packages/replica/src/main.ts',
  'read-manifest': 'packages/replica/src/read-manifest.ts',
  'resolve-hook': 'packages/replica/src/resolve-hook.ts',
  'proxy-worker': 'packages/cli/src/proxy-worker.ts',
};

const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

/** Workspaces are bundled. Anything else stays an import, so users must get it as a dependency. */
const externalDependencies = {
  name: 'external-dependencies',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) => {
      if (kind === 'entry-point' || path.startsWith('@troupe/')) return undefined;
      const [name] = /^(@[^/]+\/)?[^/]+/.exec(path);
      if (isBuiltin(path) || name in dependencies) return { external: true };
      return { errors: [{ text: `Add ${name} to "dependencies" in the root package.json.` }] };
    });
  },
};

async function bundle() {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: ENTRIES,
    outdir: DIST,
    bundle: true,
    // Gives each `import()` a file of its own, so that what is switched off is never loaded.
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    plugins: [externalDependencies],
    write: false,
  });
  return outputFiles;
}

function writeBundles(files) {
  for (const { path, text } of files) {
    if (basename(path) !== 'troupe.js') writeFileSync(path, text);
    else writeFileSync(path, text.startsWith('#!') ? text : SHEBANG + text, { mode: 0o755 });
  }
}

function copyAssets() {
  for (const name of readdirSync(join(ROOT, 'packages'))) {
    const assets = join(ROOT, 'packages', name, 'assets');
    if (existsSync(assets)) cpSync(assets, join(DIST, 'assets'), { recursive: true });
  }
}

try {
  // Bundled before dist/ is emptied, so that a syntax error leaves the last build in place.
  const files = await bundle();
  rmSync(DIST, { recursive: true, force: true });
  mkdirSync(DIST);
  writeBundles(files);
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
