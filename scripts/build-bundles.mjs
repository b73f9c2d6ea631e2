// Each bundle is one file, read whole when its process starts. So a running process is not broken
// when `npm install` replaces the files under it. Code behind `import()` still runs only on demand.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';
import {
  dependencyRules,
  LIBRARIES,
  licencesOf,
  NATIVE_PARTS,
  prefixBuiltins,
} from './build-dependencies.mjs';
import { ROOT } from './root.mjs';

/** The processes that start often. Each is a script, `name.cjs`, and a launcher, `name.js`. */
const PROGRAMS = {
  troupe: 'packages/cli/src/main.ts',
  replica: 'packages/replica/src/process/main.ts',
  'read-manifest': 'packages/replica/src/loading/read-manifest.ts',
};
const LAUNCHER = 'packages/shared/src/process/launcher.ts';
const TSX = 'packages/replica/src/loading/compiler/tsx-parts.ts';
const MODULES = {
  index: 'packages/sdk/src/index.ts',
  node: 'packages/sdk/src/node/index.ts',
  openai: 'packages/sdk/src/openai/index.ts',
  testing: 'packages/cli/src/testing.ts',
  'resolve-hook': 'packages/replica/src/loading/resolve-hook.ts',
  'proxy-worker': 'packages/cli/src/proxy-worker.ts',
};

const SHEBANG = '#!/usr/bin/env node\n';
const DEFINE_REQUIRE = `import { createRequire as makeRequire } from 'node:module';
const require = makeRequire(import.meta.url);`;

/** For the launcher to run. V8's code cache loses a script's `import()`, so each becomes a `require`. */
const AS_SCRIPTS = {
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'launcherUrl' },
  banner: { js: "(function (require, module, exports, launcherUrl) { 'use strict';" },
  footer: { js: '})' },
};

const require = createRequire(import.meta.url);

/** One other character, even in a comment, would double a script's memory and slow its reading. */
function inAscii({ path, text }) {
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return { path, text: text.replace(/[\u0080-\uffff]/g, escaped) };
}

/** Returns the files to write in `outdir`, each as a `path` and a `text`. */
export async function buildBundles(outdir) {
  const bundle = (options) =>
    build({
      absWorkingDir: ROOT,
      outdir,
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20.19',
      metafile: true,
      write: false,
      ...options,
    });
  const asModules = { plugins: [dependencyRules], banner: { js: DEFINE_REQUIRE } };
  const libraries = LIBRARIES.map((name) => [`libraries/${name}`, require.resolve(name)]);
  const [programs, bundled, launcher, modules, client] = await Promise.all([
    bundle({ ...AS_SCRIPTS, entryPoints: PROGRAMS, plugins: [dependencyRules] }),
    bundle({
      ...AS_SCRIPTS,
      entryPoints: { ...Object.fromEntries(libraries), 'libraries/tsx': TSX },
      external: NATIVE_PARTS,
      plugins: [prefixBuiltins],
    }),
    bundle({ ...asModules, entryPoints: [LAUNCHER] }),
    bundle({ ...asModules, entryPoints: MODULES }),
    // The client runs in browsers too. On this platform, importing a Node.js module is an error.
    bundle({
      entryPoints: { client: 'packages/sdk/src/client/index.ts' },
      platform: 'browser',
      target: 'es2022',
    }),
  ]);
  const inputs = [programs, bundled, modules].flatMap(({ metafile }) =>
    Object.keys(metafile.inputs),
  );
  return [
    ...[...programs.outputFiles, ...bundled.outputFiles].map(inAscii),
    ...Object.keys(PROGRAMS).map((name) => ({
      path: join(outdir, `${name}.js`),
      text: (name === 'troupe' ? SHEBANG : '') + launcher.outputFiles[0].text,
    })),
    ...modules.outputFiles,
    ...client.outputFiles,
    { path: join(outdir, 'LICENSES.txt'), text: licencesOf(inputs) },
  ];
}
