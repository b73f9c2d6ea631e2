import { existsSync, realpathSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { inParallel } from '@troupe/shared/async/in-parallel';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import {
  encodeFileList,
  type FileList,
  hashBlob,
  MAX_BLOB_BYTES,
  type SnapshotFile,
} from './file-list.js';
import { nearestPackageFolder, readPackageJson } from './package-json.js';
import { listProjectFiles, type ProjectFiles, type SizedFile } from './project-files.js';

/** A project folder at one moment. It holds hashes only: the upload reads the files again. */
export interface Snapshot extends FileList {
  /** The same for the same files, wherever and whenever they are found. */
  hash: string;
  folder: string;
  totalBytes: number;
  /** Ignored files of 1 MiB or more, largest first. They are often model weights. */
  leftOut: SizedFile[];
}

export interface SnapshotOptions {
  /** Files and folders to leave out, such as the config file and the state folder. */
  exclude: readonly string[];
  /** Paths within the folder, such as the application's module, that must not be ignored. */
  required?: readonly string[];
}

export async function takeSnapshot(path: string, options: SnapshotOptions): Promise<Snapshot> {
  try {
    const folder = realpathSync(path);
    const excluded = options.exclude.filter(existsSync).map((each) => realpathSync(each));
    const { files, links, leftOut } = listProjectFiles(folder, new Set(excluded));
    for (const needed of options.required ?? []) refuseIfLeftOut(needed, files, folder);
    const list: FileList = {
      files: await inParallel(files, (file) => hashFile(folder, file)),
      links,
      ...(inheritsModuleType(folder) && { inheritedType: 'module' }),
    };
    const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
    return { ...list, hash: encodeFileList(list).hash, folder, totalBytes, leftOut };
  } catch (error) {
    if (error instanceof OperatorError) throw error;
    throw new OperatorError(`Cannot read the project in ${resolve(path)}: ${messageOf(error)}.`);
  }
}

function refuseIfLeftOut(needed: string, files: readonly SizedFile[], folder: string): void {
  if (files.some(({ path }) => path === needed)) return;
  throw new OperatorError(
    `${needed} is ignored, so it would not be shipped. Add a .troupeignore to ${folder} that ` +
      'does not name it: that file is read instead of .gitignore.',
  );
}

function inheritsModuleType(folder: string): boolean {
  const owner = nearestPackageFolder(folder);
  return owner !== undefined && owner !== folder && readPackageJson(owner)?.type === 'module';
}

async function hashFile(
  folder: string,
  file: ProjectFiles['files'][number],
): Promise<SnapshotFile> {
  const chunks: string[] = [];
  while (chunks.length * MAX_BLOB_BYTES < file.bytes) {
    chunks.push(hashBlob(await readChunk(folder, file, chunks.length)));
  }
  return { path: file.path, mode: file.mode, bytes: file.bytes, chunks };
}

export function chunkBytes(file: SizedFile, index: number): number {
  return Math.min(MAX_BLOB_BYTES, file.bytes - index * MAX_BLOB_BYTES);
}

export function changedMeanwhile(path: string): OperatorError {
  return new OperatorError(
    `${path} changed while it was being shipped. Deploy again, or name it in .troupeignore.`,
  );
}

export async function readChunk(folder: string, file: SizedFile, index: number): Promise<Buffer> {
  const chunk = Buffer.alloc(chunkBytes(file, index));
  const handle = await open(join(folder, file.path)).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? changedMeanwhile(file.path) : error;
  });
  try {
    const { bytesRead } = await handle.read(chunk, 0, chunk.length, index * MAX_BLOB_BYTES);
    if (bytesRead < chunk.length) throw changedMeanwhile(file.path);
    return chunk;
  } finally {
    await handle.close();
  }
}
