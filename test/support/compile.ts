import { transformSync } from 'esbuild';

/** For tests that start many replicas, which take half as long without the compiler. */
export function toJavaScript(typeScript: string): string {
  return transformSync(typeScript, { loader: 'ts', target: 'node20' }).code;
}
