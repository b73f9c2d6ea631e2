// An application gets the running copy of Troupe, whichever one it has installed, if any. A package
// that it has not installed is looked for beside Troupe, so that a lone file can import zod.
import {
  createRequire,
  type ResolveFnOutput,
  type ResolveHook,
  type ResolveHookContext,
} from 'node:module';
import { pathToFileURL } from 'node:url';
import { builtFile, PACKAGE_NAME } from '@troupe/shared/process/installation';

const SDK_URL = pathToFileURL(builtFile('index.js')).href;
const SDK: ResolveFnOutput = { url: SDK_URL, format: 'module', shortCircuit: true };
const PACKAGE_SPECIFIER = /^[\w@][^:]*$/;

/** For `module.register`. It sees only `import`. */
export const resolveAsync: ResolveHook = async (specifier, context, next) => {
  if (specifier === PACKAGE_NAME) return SDK;
  try {
    return await next(specifier, context);
  } catch (error) {
    if (!PACKAGE_SPECIFIER.test(specifier)) throw error;
    return Promise.resolve(next(specifier, { ...context, parentURL: SDK_URL })).catch(() => {
      throw error;
    });
  }
};

/** For `module.registerHooks`. It sees `require` as well. */
export function resolveSync(
  specifier: string,
  context: ResolveHookContext,
  next: (specifier: string, context: ResolveHookContext) => ResolveFnOutput,
): ResolveFnOutput {
  if (specifier === PACKAGE_NAME) return SDK;
  try {
    return next(specifier, context);
  } catch (error) {
    if (!PACKAGE_SPECIFIER.test(specifier) || context.parentURL === SDK_URL) throw error;
    try {
      const isImport = [...context.conditions].includes('import');
      if (isImport) return next(specifier, { ...context, parentURL: SDK_URL });
      // For a `require`, Node.js ignores a changed `parentURL`.
      const file = createRequire(SDK_URL).resolve(specifier);
      return { url: pathToFileURL(file).href, shortCircuit: true };
    } catch {
      throw error;
    }
  }
}
