import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { cacheFolder, PrivateCache } from '@troupe/shared/process/private-cache';
import type { TransformOptions } from 'esbuild';

type Esbuild = Pick<typeof import('esbuild'), 'version' | 'transform' | 'transformSync'>;

export const MAX_COMPILED_FILES = 5000;

const requireInstalled = createRequire(import.meta.url);
const compiled = new PrivateCache(cacheFolder('compiled'), MAX_COMPILED_FILES);
let esbuild: Esbuild | undefined;

/**
 * esbuild, loaded only once there is something to compile. It is found at the first call, which
 * comes before tsx hooks `require`: with a `baseUrl`, a project's own esbuild.ts would be found.
 */
export function lazyEsbuild(): Esbuild {
  if (esbuild) return esbuild;
  const manifest = requireInstalled.resolve('esbuild/package.json');
  const { version, main } = JSON.parse(readFileSync(manifest, 'utf8'));
  const load = (): Esbuild => requireInstalled(join(dirname(manifest), main));
  esbuild = {
    version,
    transform: (...parameters) => load().transform(...parameters),
    transformSync: (...parameters) => load().transformSync(...parameters),
  };
  return esbuild;
}

/** For the files that tsx does not compile, and so does not keep. */
export function compileOnce(source: Buffer, options: TransformOptions): string {
  const { version, transformSync } = lazyEsbuild();
  const entry = compiled.entry(`${version} ${JSON.stringify(options)}\n`, source);
  const kept = entry?.read();
  if (kept) return kept.toString();
  const { code } = transformSync(source, options);
  entry?.write(Buffer.from(code));
  return code;
}
