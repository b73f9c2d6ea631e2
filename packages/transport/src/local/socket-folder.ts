// The folder's owner and mode are all the access control that the sockets have.

import { lstatSync, mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';

/** A socket's path holds about 104 bytes, of which our folder and an address take up to 55. */
const MAX_PARENT_PATH_BYTES = 48;
const OWNER_ONLY = 0o700;

export function makeSocketFolder(): string {
  const parent = Buffer.byteLength(tmpdir()) > MAX_PARENT_PATH_BYTES ? '/tmp' : tmpdir();
  return mkdtempSync(join(parent, 'troupe-'));
}

/**
 * Whether the folder is there. Once a cleaner has removed it, any user can make one of that name,
 * so this throws if what is there is not private to us.
 */
export function checkSocketFolder(folder: string): boolean {
  const found = lstatSync(folder, { throwIfNoEntry: false });
  if (!found) return false;
  const isOurs = found.isDirectory() && found.uid === process.geteuid?.();
  if (isOurs && (found.mode & 0o777) === OWNER_ONLY) return true;
  throw new OperatorError(
    `${folder} is not a folder that only this user can enter. Remove it, and Troupe makes it again.`,
  );
}

export function restoreSocketFolder(folder: string): void {
  if (checkSocketFolder(folder)) return;
  mkdirSync(folder, { recursive: true, mode: OWNER_ONLY });
  // Someone else may have made it first.
  checkSocketFolder(folder);
}
