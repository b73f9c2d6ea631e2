// The one place that uses private parts of Node.js's module loader. Without `registerHooks`, no
// public API steers `require`. Delete this file when every supported Node.js has sound hooks.
import Module from 'node:module';
import * as sdk from '@troupe/sdk/index';
import { installation, PACKAGE_NAME } from '@troupe/shared/process/installation';

interface CommonJsLoader {
  _load(request: string, ...rest: unknown[]): unknown;
  _nodeModulePaths(folder: string): string[];
}

/** Applies the rules of resolve-packages.ts to `require`. */
export function patchRequire(): void {
  const loader = Module as unknown as CommonJsLoader;
  const { _load: load, _nodeModulePaths: searchPaths } = loader;
  const besideTroupe = searchPaths(installation().root);
  loader._nodeModulePaths = (folder) => [...new Set([...searchPaths(folder), ...besideTroupe])];
  loader._load = function (request, ...rest) {
    return request === PACKAGE_NAME ? sdk : load.call(this, request, ...rest);
  };
}
