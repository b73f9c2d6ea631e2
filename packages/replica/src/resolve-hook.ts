import type { ResolveHook } from 'node:module';
import { pathToFileURL } from 'node:url';
import { builtFile, PACKAGE_NAME } from '@troupe/shared/installation';

const sdkUrl = pathToFileURL(builtFile('index.js')).href;

/** An application gets the running copy of Troupe, whichever one it has installed, if any. */
export const resolve: ResolveHook = (specifier, context, next) =>
  specifier === PACKAGE_NAME
    ? { url: sdkUrl, format: 'module', shortCircuit: true }
    : next(specifier, context);
