import Module, { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import * as sdk from '@troupe/sdk/index';
import { builtFile, installation, PACKAGE_NAME } from '@troupe/shared/process/installation';

/** Imports a user's TypeScript or JavaScript, ES module or CommonJS. Once in a process. */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  process.setSourceMapsEnabled(true);
  // Plain JavaScript starts in half the time without the compiler.
  if (!/\.[cm]?js$/.test(file)) {
    (await import('tsx/cjs/api')).register();
    (await import('tsx/esm/api')).register();
  }
  register(pathToFileURL(builtFile('resolve-hook.js')));
  steerRequire();
  return import(pathToFileURL(file).href);
}

interface CommonJsLoader {
  _load(request: string, ...rest: unknown[]): unknown;
  _nodeModulePaths(folder: string): string[];
}

/** Does for `require` what the resolve hook does for `import`. */
function steerRequire(): void {
  const loader = Module as unknown as CommonJsLoader;
  const { _load: load, _nodeModulePaths: searchPaths } = loader;
  const besideTroupe = searchPaths(installation().root);
  loader._nodeModulePaths = (folder) => [...new Set([...searchPaths(folder), ...besideTroupe])];
  loader._load = function (request, ...rest) {
    return request === PACKAGE_NAME ? sdk : load.call(this, request, ...rest);
  };
}
