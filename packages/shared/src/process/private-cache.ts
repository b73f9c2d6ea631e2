// What is read from a cache is run as code. So it is used only if no other user can have written it
// and it is whole. Whatever goes wrong with a cache is a miss.
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const DIGEST_BYTES = 20;
const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

/** The place of one result, which is named by all that the result depends on. */
export interface CacheEntry {
  read(): Buffer | undefined;
  write(data: Buffer): void;
}

export function cacheFolder(name: string): string {
  return join(tmpdir(), `troupe.${name}-${process.geteuid?.()}`);
}

/** It is cut down to `maxFiles` at its first write, so that many writes list the folder once. */
export class PrivateCache {
  #trimmed = false;

  constructor(
    private readonly folder: string,
    private readonly maxFiles: number,
  ) {}

  /** Undefined if the folder cannot be trusted or written. */
  entry(...key: (string | Buffer)[]): CacheEntry | undefined {
    if (!attempt(() => preparePrivate(this.folder))) return undefined;
    const file = join(this.folder, digest(...key).toString('hex'));
    return {
      read: () => attempt(() => readIntact(file)),
      write: (data) => {
        attempt(() => writeWhole(file, Buffer.concat([digest(data), data])));
        if (!this.#trimmed) keepNewest(this.folder, this.maxFiles);
        this.#trimmed = true;
      },
    };
  }
}

/** Other processes may be adding and removing files meanwhile. */
export function keepNewest(folder: string, maxFiles: number): void {
  const files = attempt(() => fs.readdirSync(folder))?.map((name) => join(folder, name)) ?? [];
  if (files.length <= maxFiles) return;
  const newestFirst = files
    .map((file) => ({ file, time: attempt(() => fs.lstatSync(file).mtimeMs) ?? 0 }))
    .sort((a, b) => b.time - a.time);
  for (const { file } of newestFirst.slice(maxFiles)) attempt(() => fs.unlinkSync(file));
}

/** No other process sees a part of the file, even if this one is killed. */
export function writeWhole(file: string, data: string | Buffer): void {
  const scratch = `${file}.${randomBytes(8).toString('hex')}`;
  try {
    fs.writeFileSync(scratch, data, { mode: 0o600 });
    fs.renameSync(scratch, file);
  } finally {
    fs.rmSync(scratch, { force: true });
  }
}

/** No other user may be able to write in the folder, or to swap it for another. */
function preparePrivate(folder: string): boolean {
  const user = process.geteuid?.();
  const parent = fs.statSync(dirname(folder));
  if (parent.uid !== user && parent.uid !== 0) return false;
  if (parent.mode & WRITABLE_BY_OTHERS && !(parent.mode & STICKY)) return false;
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  fs.accessSync(folder, fs.constants.W_OK);
  const own = fs.lstatSync(folder);
  return own.isDirectory() && own.uid === user && !(own.mode & WRITABLE_BY_OTHERS);
}

/** V8 does not check bytecode for damage, and would crash on it. */
function readIntact(file: string): Buffer | undefined {
  const stored = fs.readFileSync(file);
  const data = stored.subarray(DIGEST_BYTES);
  return digest(data).equals(stored.subarray(0, DIGEST_BYTES)) ? data : undefined;
}

/** It guards against accidents only, and SHA-256 would add 15 ms to a start. */
function digest(...parts: (string | Buffer)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash('sha1')).digest();
}

function attempt<Value>(action: () => Value): Value | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
