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
  node: 'packages/sdk/src/node/index.ts',
  testing: 'packages/cli/src/testing.ts',
  replica: 'packages/replica/src/process/main.ts',
  'read-manifest': 'packages/replica/src/loading/read-manifest.ts',
  'resolve-hook': 'packages/replica/src/loading/resolve-hook.ts',
  'proxy-worker': 'packages/cli/src/proxy-worker.ts',
};

const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

/** `require` cannot load these on every supported Node.js, so they are imported at the start. */
const ES_MODULES_ONLY = ['p-map', 'path-to-regexp'];
/**
 * Bundled, though users install it too. Whole, its hundred files take a fifth of a deploy's CPU.
 * Import it as `* as z`, so that what Troupe does not use is left out.
 */
const BUNDLED = 'zod';
const DEFINE_REQUIRE = `import { createRequire as makeRequire } from 'node:module';
const require = makeRequire(import.meta.url);`;

/**
 * Workspaces and zod are bundled. The rest is loaded from what users install. An `import` of it would
 * move to the top of the bundle, so it becomes a `require`, which runs only when its importer does.
 */
const externalDependencies = {
  name: 'external-dependencies',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind, namespace }) => {
      if (kind === 'entry-point' || path.startsWith('@troupe/')) return undefined;
      const [name] = /^(@[^/]+\/)?[^/]+/.exec(path);
      if (name === BUNDLED) return undefined;
      if (!isBuiltin(path) && !(name in dependencies)) {
        return { errors: [{ text: `Add ${name} to "dependencies" in the root package.json.` }] };
      }
      const staysAsItIs =
        namespace === 'required' || kind === 'dynamic-import' || ES_MODULES_ONLY.includes(name);
      return staysAsItIs ? { external: true } : { path, namespace: 'required' };
    });
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

/**
 * Each entry is one file, read whole when its process starts. So a running process is not broken
 * when `npm install` replaces the files under it. Code behind `import()` still runs only on demand.
 */
async function bundle() {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: ENTRIES,
    outdir: DIST,
    bundle: true,
    banner: { js: DEFINE_REQUIRE },
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    plugins: [externalDependencies],
    write: false,
  });
  return outputFiles;
}

/** The client runs in browsers too. On this platform, importing a Node.js module is an error. */
async function bundleClient() {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: { client: 'packages/sdk/src/client/index.ts' },
    outdir: DIST,
    bundle: true,
    format: 'esm',
    platform: 'browser',
    target: 'es2022',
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
  const filter = (path) => basename(path) !== '__pycache__';
  for (const name of readdirSync(join(ROOT, 'packages'))) {
    const assets = join(ROOT, 'packages', name, 'assets');
    if (existsSync(assets)) cpSync(assets, join(DIST, 'assets'), { recursive: true, filter });
  }
}

try {
  // Bundled before dist/ is emptied, so that a syntax error leaves the last build in place.
  const files = (await Promise.all([bundle(), bundleClient()])).flat();
  rmSync(DIST, { recursive: true, force: true });
  mkdirSync(DIST);
  writeBundles(files);
  copyAssets();
  cpSync(join(ROOT, 'node_modules', BUNDLED, 'LICENSE'), join(DIST, `${BUNDLED}.LICENSE`));
  await Promise.all([
    buildDashboard(join(DIST, 'dashboard')),
    buildDeclarations(join(DIST, 'types')),
  ]);
} catch (error) {
  // esbuild has already printed its own errors, with their source lines.
  if (!error.errors) console.error(error);
  process.exitCode = 1;
}
