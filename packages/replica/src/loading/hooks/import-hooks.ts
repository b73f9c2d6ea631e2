// Each hook comes twice: for `module.register`, which awaits, and for `module.registerHooks`.
import type {
  LoadFnOutput,
  LoadHook,
  LoadHookContext,
  ResolveFnOutput,
  ResolveHook,
  ResolveHookContext,
} from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { builtFile } from '@troupe/shared/process/installation';
import { loadSource, noteImporter, pathOf } from './load-source.js';
import {
  isPackage,
  isPath,
  isTroupe,
  PROJECT_FILE,
  resolveFirst,
  resolveLast,
} from './resolution.js';

type Question = [specifier: string, context: ResolveHookContext];

const TROUPE_URL = pathToFileURL(builtFile('index.js')).href;

export const resolveAsync: ResolveHook = async (specifier, context, next) => {
  const asked: Question = [specifier, { ...context }];
  let resolved: ResolveFnOutput;
  try {
    resolved = await next(...firstTry(asked));
  } catch (error) {
    try {
      resolved = await next(...secondTry(asked, error));
    } catch {
      // The first error is the one that names the importer.
      throw error;
    }
  }
  return noteImporter(resolved, asked[1].parentURL);
};

export function resolveSync(
  specifier: string,
  context: ResolveHookContext,
  next: (...question: Question) => ResolveFnOutput,
): ResolveFnOutput {
  if (!isImport(context)) return next(specifier, context);
  const asked: Question = [specifier, { ...context }];
  let resolved: ResolveFnOutput;
  try {
    resolved = next(...firstTry(asked));
  } catch (error) {
    try {
      resolved = next(...secondTry(asked, error));
    } catch {
      throw error;
    }
  }
  return noteImporter(resolved, asked[1].parentURL);
}

export const loadAsync: LoadHook = (url, context, next) =>
  loadSource(url, context) ?? next(url, context);

export function loadSync(
  url: string,
  context: LoadHookContext,
  next: (url: string, context: LoadHookContext) => LoadFnOutput,
): LoadFnOutput {
  return (isImport(context) && loadSource(url, context)) || next(url, context);
}

/** `module.registerHooks` sees `require` as well, which is left to patch-require.ts. */
function isImport({ conditions = [] }: { conditions?: Iterable<string> }): boolean {
  return ![...conditions].includes('require');
}

function firstTry(asked: Question): Question {
  return isTroupe(asked[0]) ? besideTroupe(asked) : (redirect(asked, resolveFirst) ?? asked);
}

function secondTry(asked: Question, error: unknown): Question {
  const found = redirect(asked, (specifier, importer) => resolveLast(specifier, importer, error));
  return found ?? (isPackage(asked[0]) ? besideTroupe(asked) : asked);
}

function besideTroupe([specifier, context]: Question): Question {
  return [specifier, { ...context, parentURL: TROUPE_URL }];
}

/** `find` deals in paths, and `import` in URLs, which may have escapes and a query. */
function redirect([specifier, context]: Question, find: typeof resolveFirst): Question | undefined {
  const importer = pathOf(context.parentURL) ?? PROJECT_FILE;
  const isUrl = isPath(specifier) || specifier.startsWith('file:');
  const url = isUrl ? new URL(specifier, pathToFileURL(importer)) : undefined;
  const file = find(url ? fileURLToPath(url) : specifier, importer);
  if (!file) return undefined;
  return [pathToFileURL(file).href + (url ? url.search + url.hash : ''), context];
}
