import type { Context } from './scope.js';
import { currentScope } from './scope.js';

/** The running request. Works in methods, hooks and batch functions, across every `await`. */
export function context(): Context {
  const scope = currentScope();
  if (!scope) {
    throw new Error('context() works only while Troupe runs a method, a hook or a batch function.');
  }
  return scope.context;
}
