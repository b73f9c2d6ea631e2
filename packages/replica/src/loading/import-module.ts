import Module, { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import * as sdk from '@troupe/sdk/index';
import { builtFile, PACKAGE_NAME } from '@troupe/shared/installation';

/** Imports a user's TypeScript or JavaScript, ES module or CommonJS. Once in a process. */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  process.setSourceMapsEnabled(true);
  // Plain JavaScript starts in half the time without the compiler.
  if (!/\.[cm]?js$/.test(file)) {
    (await import('tsx/cjs/api')).register();
    (await import('tsx/esm/api')).register();
  }
  register(pathToFileURL(builtFile('resolve-hook.js')));
  answerRequireWithOurSdk();
  return import(pathToFileURL(file).href);
}

/** `require` does not pass through resolve hooks. */
function answerRequireWithOurSdk(): void {
  const loader = Module as unknown as { _load(request: string, ...rest: unknown[]): unknown };
  const load = loader._load;
  loader._load = function (request, ...rest) {
    return request === PACKAGE_NAME ? sdk : load.call(this, request, ...rest);
  };
}
