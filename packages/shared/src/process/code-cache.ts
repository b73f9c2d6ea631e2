// Compiling is a third of a start, so V8's bytecode is kept between processes. Node.js 20 has no
// `module.enableCompileCache`. Whatever goes wrong with the cache, the script is compiled as usual.
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { cachedDataVersionTag, setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';

/** One installation makes about a dozen. */
const MAX_FILES = 100;
const DIGEST_BYTES = 20;
const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

export function loadScript(filename: string, folder = defaultFolder()): Script {
  const bytes = fs.readFileSync(filename);
  const source = bytes.toString();
  if (!attempt(() => preparePrivate(folder))) return new Script(source, { filename });

  // V8 itself compares little more than the source's length. The tag covers its flags.
  const engine = `${process.version} ${process.arch} ${cachedDataVersionTag()}`;
  const file = join(folder, digest(`${engine} ${filename}\n`, bytes).toString('hex'));
  const cachedData = attempt(() => readIntact(file));
  if (cachedData) return new Script(source, { filename, cachedData });

  const script = compileEveryFunction(source, filename);
  attempt(() => write(file, script.createCachedData()));
  attempt(() => dropOldest(folder));
  return script;
}

function defaultFolder(): string {
  return join(tmpdir(), `troupe.cache-${process.geteuid?.()}`);
}

/** Bytecode is run as it is found, so no other user may be able to write it, or swap its folder. */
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

/** V8 does not check for damage, and would crash on it. */
function readIntact(file: string): Buffer | undefined {
  const stored = fs.readFileSync(file);
  const data = stored.subarray(DIGEST_BYTES);
  return digest(data).equals(stored.subarray(0, DIGEST_BYTES)) ? data : undefined;
}

/** By default V8 compiles a function at its first call, which would leave it out of the cache. */
function compileEveryFunction(source: string, filename: string): Script {
  setFlagsFromString('--no-lazy');
  try {
    return new Script(source, { filename });
  } finally {
    setFlagsFromString('--lazy');
  }
}

function write(file: string, data: Buffer): void {
  const scratch = `${file}.${randomUUID()}`;
  try {
    fs.writeFileSync(scratch, Buffer.concat([digest(data), data]), { mode: 0o600 });
    fs.renameSync(scratch, file);
  } finally {
    fs.rmSync(scratch, { force: true });
  }
}

function dropOldest(folder: string): void {
  const newestFirst = fs
    .readdirSync(folder)
    .map((name) => ({ name, time: fs.statSync(join(folder, name)).mtimeMs }))
    .sort((a, b) => b.time - a.time);
  for (const { name } of newestFirst.slice(MAX_FILES)) fs.rmSync(join(folder, name));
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
