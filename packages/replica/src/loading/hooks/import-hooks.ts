// What Troupe adds to `import`, in front of tsx. An application gets the running copy of Troupe,
// whichever one it has installed, if any. A package that it has not installed is looked for beside
// Troupe, so that a lone file can import zod.
//
// Each hook comes twice: for `module.register`, which awaits, and for `module.registerHooks`.
import { readFileSync } from 'node:fs';
import type {
  LoadFnOutput,
  LoadHook,
  LoadHookContext,
  ResolveFnOutput,
  ResolveHook,
  ResolveHookContext,
} from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { builtFile, PACKAGE_NAME } from '@troupe/shared/process/installation';
import { compileWithOwnOptions, hasOwnOptions, siblingAliases } from './tsconfig.js';

type Question = [specifier: string, context: ResolveHookContext];

export const TROUPE_URL = pathToFileURL(builtFile('index.js')).href;
const PACKAGE_SPECIFIER = /^[\w@][^:]*$/;

export function isTroupe(specifier: string): boolean {
  return specifier === PACKAGE_NAME || specifier.startsWith(`${PACKAGE_NAME}/`);
}

function pathOf(url = ''): string {
  return url.startsWith('file:') ? fileURLToPath(url) : '';
}

/** What to ask in turn, until one is found. `asked` is among them as it is, unless it is Troupe. */
function questionsFor(asked: Question): Question[] {
  const [specifier, context] = asked;
  const besideTroupe: Question = [specifier, { ...context, parentURL: TROUPE_URL }];
  if (isTroupe(specifier)) return [besideTroupe];
  const aliases = siblingAliases(specifier, pathOf(context.parentURL));
  return [
    ...aliases.map((path): Question => [pathToFileURL(path).href, context]),
    asked,
    ...(PACKAGE_SPECIFIER.test(specifier) ? [besideTroupe] : []),
  ];
}

export const resolveAsync: ResolveHook = async (specifier, context, next) => {
  const asked: Question = [specifier, { ...context }];
  let failure: unknown;
  for (const question of questionsFor(asked)) {
    try {
      return await next(...question);
    } catch (error) {
      if (question === asked || !failure) failure = error;
    }
  }
  throw failure;
};

export function resolveSync(
  specifier: string,
  context: ResolveHookContext,
  next: (...question: Question) => ResolveFnOutput,
): ResolveFnOutput {
  if (!isImport(context)) return next(specifier, context);
  const asked: Question = [specifier, { ...context }];
  let failure: unknown;
  for (const question of questionsFor(asked)) {
    try {
      return next(...question);
    } catch (error) {
      if (question === asked || !failure) failure = error;
    }
  }
  throw failure;
}

export const loadAsync: LoadHook = (url, context, next) =>
  loadOurselves(url, context) ?? next(url, context);

export function loadSync(
  url: string,
  context: LoadHookContext,
  next: (url: string, context: LoadHookContext) => LoadFnOutput,
): LoadFnOutput {
  return loadOurselves(url, context) ?? next(url, context);
}

/** What tsx would get wrong, or scan for nothing. A CommonJS file reaches patch-require.ts instead. */
function loadOurselves(url: string, context: LoadHookContext): LoadFnOutput | undefined {
  if (!isImport(context) || !context.format?.startsWith('module')) return undefined;
  const file = pathOf(url);
  if (url === TROUPE_URL)
    return { format: 'module', source: readFileSync(file), shortCircuit: true };
  if (!hasOwnOptions(file)) return undefined;
  return { format: 'module', source: compileWithOwnOptions(file, 'esm'), shortCircuit: true };
}

/** `module.registerHooks` sees `require` as well, which is left to patch-require.ts. */
function isImport({ conditions = [] }: { conditions?: Iterable<string> }): boolean {
  return ![...conditions].includes('require');
}
