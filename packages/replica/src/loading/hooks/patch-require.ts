// Private parts of Node.js's module loader, which every TypeScript runner uses. Without
// `registerHooks`, no public API steers `require`.
import { readFileSync } from 'node:fs';
import Module from 'node:module';
import { builtFile, installation, PACKAGE_NAME } from '@troupe/shared/process/installation';
import { compile } from '../typescript/compile.js';
import { isEsModule, TYPESCRIPT_EXTENSIONS } from '../typescript/source-kind.js';
import { isTroupe, PROJECT_FILE, resolveFirst, resolveLast } from './resolution.js';

interface CommonJsModule {
  filename: string | null;
  parent?: CommonJsModule | null;
  _compile(code: string, file: string, format: 'commonjs'): void;
}

type Handler = (module: CommonJsModule, file: string) => void;

interface CommonJsLoader {
  _load(request: string, ...rest: unknown[]): unknown;
  _nodeModulePaths(folder: string): string[];
  _resolveFilename(request: string, parent?: CommonJsModule | null, ...rest: unknown[]): string;
  _extensions: { '.js': Handler };
}

const loader = Module as unknown as CommonJsLoader;

export function patchRequire(sdk: object | undefined): void {
  patchResolving();
  patchLoading();
  if (!sdk) return;
  // Node.js 22 cannot `require` the SDK's own file, an ES module, before 22.12.
  const { _load: load } = loader;
  loader._load = (request, ...rest) =>
    request === PACKAGE_NAME ? sdk : load.call(loader, request, ...rest);
}

/** Applies the rules of resolution.ts. */
function patchResolving(): void {
  const { _resolveFilename, _nodeModulePaths: searchPaths } = loader;
  const resolve = _resolveFilename.bind(loader);
  const besideTroupe = searchPaths(installation().root);
  const troupe = Object.assign(new Module('troupe'), { filename: builtFile('index.js') });
  loader._nodeModulePaths = (folder) => [...new Set([...searchPaths(folder), ...besideTroupe])];
  loader._resolveFilename = (request, parent, ...rest) => {
    if (isTroupe(request)) return resolve(request, troupe as unknown as CommonJsModule);
    // `require.resolve(request, { paths })` says for itself where to look.
    if (Object(rest[1]).paths) return resolve(request, parent, ...rest);
    const importer = parent?.filename ?? PROJECT_FILE;
    try {
      return resolve(resolveFirst(request, importer) ?? request, parent, ...rest);
    } catch (error) {
      const found = resolveLast(request, importer, error);
      if (!found) throw error;
      return resolve(found, parent, ...rest);
    }
  };
}

function patchLoading(): void {
  const compiled = new WeakSet<CommonJsModule>();
  const loadCompiled: Handler = (module, file) => {
    const { format, code } = compile(file, 'commonjs');
    if (format === 'module') throw new SyntaxError(describeAwait(file, module.parent?.filename));
    compiled.add(module);
    module._compile(code, file, 'commonjs');
  };
  for (const extension of TYPESCRIPT_EXTENSIONS) {
    // Not enumerable: libraries that load a whole folder would take in its .d.ts files.
    const handler = { value: loadCompiled, writable: true, configurable: true };
    Object.defineProperty(loader._extensions, extension, handler);
  }

  // The `import` that became this `require` was written for the hooks, and so were the imports of
  // the ES module that it names. Node.js's own `require` of that module would go around them.
  const loadPlain = loader._extensions['.js'];
  loader._extensions['.js'] = (module, file) => {
    const mayBeModule = module.parent && compiled.has(module.parent) && /\.m?js$/.test(file);
    const isModule = mayBeModule && isEsModule(readFileSync(file, 'utf8'));
    (isModule ? loadCompiled : loadPlain)(module, file);
  };
}

function describeAwait(file: string, importer: string | null | undefined): string {
  return (
    `${file} has a top-level await, so ${importer ?? 'its importer'}, which runs as CommonJS, ` +
    'cannot wait for it. Add "type": "module" to the package.json of the importer, or use import().'
  );
}
