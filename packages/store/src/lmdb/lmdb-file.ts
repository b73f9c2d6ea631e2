// lmdb maps its file into memory and trusts it, so touching a page that was cut off is a SIGBUS.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { type FileHandle, mkdtemp, open, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/** Where a meta page has its fields, on a 64-bit machine. The file starts with two such pages. */
const META = { magicAt: 24, pageSizeAt: 48, lastPageAt: 144, bytes: 152 };
const MAGIC = 0xbeefc0de;
/** Time for another process, which has only just made the file, to write its first pages. */
const CREATION_MS = 500;
const TRIAL_TIMEOUT_MS = 120_000;

/** A compacting copy reads every page that is in use, the list of free pages included. */
const TRIAL = `
  const [, lmdb, path] = process.argv;
  require(lmdb).open({ path, noSubdir: true, readOnly: true }).backup('./copy.mdb', true)`;

type Verdict = 'whole' | 'cut' | 'doubtful';

/** Says what is wrong with the file, if opening it would crash or start afresh. It only reads it. */
export async function findDamage(path: string): Promise<string | undefined> {
  if (!existsSync(path)) return undefined;
  let verdict = await judgeBySize(path);
  if (verdict === 'cut') verdict = await sleep(CREATION_MS).then(() => judgeBySize(path));
  if (verdict === 'cut') return 'it has been cut short';
  return verdict === 'doubtful' ? await readInChildProcess(path) : undefined;
}

async function judgeBySize(path: string): Promise<Verdict> {
  const file = await open(path);
  try {
    const first = await readMeta(file, 0);
    if (!first) return 'cut';
    if (first.readUInt32LE(META.magicAt) !== MAGIC) return 'doubtful';
    const pageSize = first.readUInt32LE(META.pageSizeAt);
    const second = await readMeta(file, pageSize);
    if (!second) return 'cut';
    const lastPages = [first, second].map((meta) => Number(meta.readBigUInt64LE(META.lastPageAt)));
    const { size } = await file.stat();
    if (size >= (Math.max(...lastPages) + 1) * pageSize) return 'whole';
    // A sound file may lack its last pages if they are free, but it never ends inside a page.
    return size % pageSize === 0 ? 'doubtful' : 'cut';
  } finally {
    await file.close();
  }
}

async function readMeta(file: FileHandle, position: number): Promise<Buffer | undefined> {
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(META.bytes), position });
  return bytesRead === META.bytes ? buffer : undefined;
}

async function readInChildProcess(path: string): Promise<string | undefined> {
  const lmdb = createRequire(import.meta.url).resolve('lmdb');
  const cwd = await mkdtemp(join(tmpdir(), 'troupe-store-check-'));
  const env = { ...process.env, NODE_OPTIONS: '' };
  try {
    const options = { cwd, env, timeout: TRIAL_TIMEOUT_MS };
    await promisify(execFile)(process.execPath, ['-e', TRIAL, lmdb, path], options);
    return undefined;
  } catch (error) {
    const { killed, signal, stderr = '' } = error as ExecFailure;
    const complaint = /^\w*Error: (.*)/m.exec(stderr)?.[1];
    if (killed || /No space left|quota/i.test(stderr) || !(signal || complaint)) {
      throw new Error(`it could not be checked by a copy in ${tmpdir()} (${complaint ?? signal})`);
    }
    return `it has been cut short, or is damaged (reading it gave ${complaint ?? signal})`;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

interface ExecFailure {
  /** By the timeout. */
  killed?: boolean;
  signal?: string;
  stderr?: string;
}
