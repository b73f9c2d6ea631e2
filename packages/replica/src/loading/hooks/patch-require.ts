// The one place that uses private parts of Node.js's module loader, as tsx also does. Without
// `registerHooks`, no public API steers `require`. It gets the same rules as import-hooks.ts.
import Module from 'node:module';
import { builtFile, installation, PACKAGE_NAME } from '@troupe/shared/process/installation';
import { isTroupe } from './import-hooks.js';
import { compileWithOwnOptions, hasOwnOptions, siblingAliases } from './tsconfig.js';

interface CommonJsModule {
  filename: string | null;
  _compile(code: string, file: string): void;
}

interface CommonJsLoader {
  _load(request: string, ...rest: unknown[]): unknown;
  _nodeModulePaths(folder: string): string[];
  _resolveFilename(request: string, parent?: CommonJsModule | null, ...rest: unknown[]): string;
  _extensions: Record<string, (module: CommonJsModule, file: string) => void>;
}

const loader = Module as unknown as CommonJsLoader;

/** `sdk`, if the caller holds a copy, is what `require` gives for Troupe. */
export function patchRequire(sdk: object | undefined): void {
  const { _load: load, _resolveFilename, _nodeModulePaths: searchPaths } = loader;
  const resolve = _resolveFilename.bind(loader);
  const besideTroupe = searchPaths(installation().root);
  const troupe: unknown = Object.assign(new Module('troupe'), { filename: builtFile('index.js') });
  loader._nodeModulePaths = (folder) => [...new Set([...searchPaths(folder), ...besideTroupe])];
  loader._load = (request, ...rest) =>
    sdk && request === PACKAGE_NAME ? sdk : load.call(loader, request, ...rest);
  loader._resolveFilename = (request, parent, ...rest) => {
    if (isTroupe(request)) return resolve(request, troupe as CommonJsModule);
    for (const alias of siblingAliases(request, parent?.filename ?? '')) {
      try {
        return resolve(alias, parent, ...rest);
      } catch {
        // The next alias may exist, or else a package of that name.
      }
    }
    return resolve(request, parent, ...rest);
  };

  // tsx, where it is in use, has added the first two. It gets all other extensions as '.js'.
  for (const extension of ['.ts', '.tsx', '.js']) {
    const usual = loader._extensions[extension];
    if (!usual) continue;
    loader._extensions[extension] = (module, file) =>
      hasOwnOptions(file)
        ? module._compile(compileWithOwnOptions(file, 'cjs'), file)
        : usual(module, file);
  }
}
