import type { Context } from './scope.js';

/**
 * Runs around each request from outside, before its body is decoded or a keyed instance is loaded.
 * It may throw, return `next()`, or return a result of its own.
 *
 * `next()` runs the rest of the list and then the method, once, and gives the method's result.
 */
export type Middleware = (call: Context, next: () => Promise<unknown>) => unknown;
