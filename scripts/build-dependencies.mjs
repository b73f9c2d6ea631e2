// Which dependencies go into the bundles, and which are loaded from what users install.
import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { ROOT } from './root.mjs';

const readManifest = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
const { dependencies } = readManifest(ROOT);

/**
 * Copied into each bundle that imports them. `require` cannot load the first two on every supported
 * Node.js. Import zod as `* as z`, so that what Troupe does not use is left out.
 */
const INLINED = ['p-map', 'path-to-regexp', 'zod'];

/**
 * Each becomes one script in dist/libraries, which the launcher prefers to the installed package:
 * finding and compiling their hundreds of files would be most of a start. Never list one that has
 * state that users share, as prom-client and OpenTelemetry do.
 */
export const LIBRARIES = [
  'commander',
  'get-tsconfig',
  'ioredis',
  'msgpackr',
  'nats',
  'pino',
  'yaml',
];

/** What those scripts, and tsx's, import that has native code. It is loaded from where it is installed. */
export const NATIVE_PARTS = ['esbuild', 'msgpackr-extract'];

/**
 * In an ES module, an `import` of a package that is not inlined would move to the top of the bundle.
 * So it becomes a `require`, which runs only when its importer does, as it is in a script anyway.
 */
export const dependencyRules = {
  name: 'dependency-rules',
  setup(bundler) {
    const isScript = bundler.initialOptions.format === 'cjs';
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind, namespace }) => {
      if (kind === 'entry-point' || path.startsWith('@troupe/')) return undefined;
      const [name] = /^(@[^/]+\/)?[^/]+/.exec(path);
      if (INLINED.includes(name)) return undefined;
      if (!isBuiltin(path) && !(name in dependencies)) {
        return { errors: [{ text: `Add ${name} to "dependencies" in the root package.json.` }] };
      }
      const staysAsItIs = isScript || namespace === 'required' || kind === 'dynamic-import';
      return staysAsItIs ? { external: true } : { path, namespace: 'required' };
    });
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

/**
 * For the libraries. One may load after the application's hooks are in place, and under a `baseUrl`
 * those would take a bare `util` for the project's own util.ts.
 */
export const prefixBuiltins = {
  name: 'prefix-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z][^:]*$/ }, ({ path }) =>
      isBuiltin(path) ? { path: `node:${path}`, external: true } : undefined,
    );
  },
};

/** The licence of each package that one of the bundled files belongs to. */
export function licencesOf(files) {
  const folders = files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
  const notices = [...new Set(folders)].sort().map((relative) => {
    const folder = join(ROOT, relative);
    const { name, version, license } = readManifest(folder);
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8').trim());
    return [`==== ${name} ${version} (${license}) ====`, ...texts].join('\n\n');
  });
  return `${notices.join('\n\n')}\n`;
}
