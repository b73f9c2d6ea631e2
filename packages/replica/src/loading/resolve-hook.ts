import type { ResolveHook } from 'node:module';
import { pathToFileURL } from 'node:url';
import { builtFile, PACKAGE_NAME } from '@troupe/shared/process/installation';

const sdkUrl = pathToFileURL(builtFile('index.js')).href;

/**
 * An application gets the running copy of Troupe, whichever one it has installed, if any. A package
 * that it has not installed is looked for beside Troupe, so a lone file can import zod.
 */
export const resolve: ResolveHook = async (specifier, context, next) => {
  if (specifier === PACKAGE_NAME) return { url: sdkUrl, format: 'module', shortCircuit: true };
  try {
    return await next(specifier, context);
  } catch (error) {
    if (!/^[\w@][^:]*$/.test(specifier)) throw error;
    return Promise.resolve(next(specifier, { ...context, parentURL: sdkUrl })).catch(() => {
      throw error;
    });
  }
};
