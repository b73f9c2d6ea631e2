// With every file in this cache, a replica starts without loading a compiler. The cache is only
// ever a saving: if it cannot be read or written, files are compiled again.
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { builtFile, installation } from '@troupe/shared/process/installation';

const KEEP_MS = 7 * 24 * 60 * 60 * 1000;

let cache: { folder: string | undefined; compiler: unknown } | undefined;
let isPruned = false;

/** What `make` gives, now or in an earlier process. `inputs` is all that the result depends on. */
export function cached<Result>(inputs: unknown, make: () => Result): Result {
  cache ??= { folder: attempt(openFolder), compiler: attempt(identifyCompiler) };
  const { folder, compiler } = cache;
  if (!folder) return make();
  // Loaded here, so that plain JavaScript does not wait for it.
  const { createHash, randomUUID } = process.getBuiltinModule('node:crypto');
  const hash = createHash('sha256').update(JSON.stringify([compiler, inputs]));
  const entry = join(folder, hash.digest('hex'));
  const kept = attempt((): Result => JSON.parse(fs.readFileSync(entry, 'utf8')));
  if (kept) return kept;

  const result = make();
  if (!isPruned) attempt(() => prune(folder));
  attempt(() => {
    const draft = join(folder, randomUUID());
    fs.writeFileSync(draft, JSON.stringify(result));
    fs.renameSync(draft, entry);
  });
  return result;
}

/** What is in the folder gets run, so it is not used if anybody else could have written there. */
function openFolder(): string | undefined {
  const user = process.geteuid?.();
  const folder = join(tmpdir(), `troupe-compiled-${user}`);
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = fs.lstatSync(folder);
  return stats.isDirectory() && stats.uid === user && !(stats.mode & 0o077) ? folder : undefined;
}

/** A new build of one version may compile differently too. */
function identifyCompiler(): unknown {
  const built = fs.statSync(builtFile('resolve-hook.js')).mtimeMs;
  return [process.version, installation().version, built];
}

function prune(folder: string): void {
  isPruned = true;
  for (const name of fs.readdirSync(folder)) {
    const entry = join(folder, name);
    if (fs.statSync(entry).mtimeMs < Date.now() - KEEP_MS) fs.rmSync(entry);
  }
}

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
