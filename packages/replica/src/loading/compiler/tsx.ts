// As it is installed, tsx takes longer to load than the rest of a replica takes to start. So the
// build makes one script of it, for V8's code cache, and two of its imports are replaced here.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { runScript } from '@troupe/shared/process/code-cache';
import { builtFile } from '@troupe/shared/process/installation';
import { keepNewest, writeWhole } from '@troupe/shared/process/private-cache';
import { lazyEsbuild, MAX_COMPILED_FILES } from './esbuild.js';

type Tsx = typeof import('./tsx-parts.js');

/** Where there are no synchronous hooks, tsx registers `./esm/index.mjs`, relative to this. */
const TSX_URL = pathToFileURL(builtFile('assets/tsx/')).href;
const TSX_CACHE = join(tmpdir(), `tsx-cache-${process.geteuid?.()}`);

const requireInstalled = createRequire(import.meta.url);
let tsx: Tsx | undefined;

export function loadTsx(): Tsx {
  tsx ??= runScript(builtFile('libraries/tsx.cjs'), requireForTsx, TSX_URL) as Tsx;
  return tsx;
}

function requireForTsx(name: string): unknown {
  if (name === 'esbuild') return lazyEsbuild();
  return name === 'node:fs' ? fsThatWritesAtOnce() : requireInstalled(name);
}

/**
 * tsx saves compiled files, and removes old ones, in the background. A process that exits as soon as
 * it has loaded, as the manifest reader does, would finish neither.
 */
function fsThatWritesAtOnce(): typeof fs {
  let trimmed = false;
  async function writeFile(file: string, text: string, options: object): Promise<void> {
    // An empty file is a lock, which has to fail if it exists.
    if (text === '') return fs.promises.writeFile(file, text, options);
    writeWhole(file, text);
    if (!trimmed && dirname(file) === TSX_CACHE) keepNewest(TSX_CACHE, MAX_COMPILED_FILES);
    trimmed = true;
  }
  const promises = { ...fs.promises, writeFile };
  return new Proxy(fs, { get: (_, key) => (key === 'promises' ? promises : Reflect.get(fs, key)) });
}
