// The entry of dist/libraries/tsx.cjs, which tsx.ts loads.
export { register as registerForRequire } from 'tsx/cjs/api';
export { register as registerForImport } from 'tsx/esm/api';

/** On demand, because on any thread but that of the hooks this module would register itself. */
export function threadHooks(): Promise<object> {
  // @ts-expect-error: tsx publishes no types for it.
  return import('tsx/esm');
}
