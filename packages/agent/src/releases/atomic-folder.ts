import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readlink, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** A name beside `path`, on the same file system, that no other process will choose. */
function scratchBeside(path: string): string {
  return join(dirname(path), `.scratch-${randomUUID()}`);
}

/** Makes a folder that appears whole or not at all. Of several processes that race, one wins. */
export async function makeFolderOnce(
  path: string,
  fill: (scratch: string) => Promise<void>,
): Promise<void> {
  if (existsSync(path)) return;
  const scratch = scratchBeside(path);
  await mkdir(scratch, { recursive: true });
  try {
    await fill(scratch);
    await rename(scratch, path).catch((error: unknown) => {
      if (!existsSync(path)) throw error;
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Removes a folder so that no process finds half of it, even after a crash. */
export async function removeFolder(path: string): Promise<void> {
  const scratch = scratchBeside(path);
  await rename(path, scratch).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  await rm(scratch, { recursive: true, force: true });
}

/** Points a link at a folder, with no moment at which there is none; or removes the link. */
export async function setLink(path: string, target: string | undefined): Promise<void> {
  if (target === (await readlink(path).catch(() => undefined))) return;
  if (target === undefined) return rm(path, { force: true });
  const scratch = scratchBeside(path);
  await symlink(target, scratch, 'junction');
  await rename(scratch, path);
}
