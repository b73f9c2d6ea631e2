import { existsSync, realpathSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { inParallel } from '@troupe/shared/async/in-parallel';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Extent } from '../project/extent.js';
import {
  encodeFileList,
  type FileList,
  hashBlob,
  MAX_BLOB_BYTES,
  type SnapshotFile,
} from './file-list.js';
import { layOut } from './lay-out.js';
import { nearestPackageFolder, pathFrom, readPackageJson } from './package-json.js';
import { listProjectFiles, type ProjectFiles, type SizedFile } from './project-files.js';
import { Selection } from './selection.js';

/** A project at one moment. It holds hashes only: the upload reads the files again. */
export interface Snapshot extends FileList {
  /** The same for the same files, wherever and whenever they are found. */
  hash: string;
  /** The project folder. */
  folder: string;
  /** What the paths are relative to: the project folder, or a folder above it. */
  root: string;
  totalBytes: number;
  /** Ignored files of 1 MiB or more, largest first. They are often model weights. */
  leftOut: SizedFile[];
  /** The files of its extent that the code refers to, and that are not shipped. */
  lacking: string[];
  /** Where a file of the snapshot is on this machine. */
  locate(path: string): string;
}

export interface SnapshotOptions {
  /** Files and folders to leave out, such as the config file and the state folder. */
  exclude: readonly string[];
  /** Paths within the folder, such as the application's module, that must not be ignored. */
  required?: readonly string[];
  /** Without one, the snapshot is of the project folder alone. */
  extent?: Extent | undefined;
}

export async function takeSnapshot(path: string, options: SnapshotOptions): Promise<Snapshot> {
  try {
    const { extent } = options;
    const folder = realpathSync(path);
    const selection = new Selection(folder, extent);
    const { root } = selection;
    const excluded = options.exclude.filter(existsSync).map((each) => realpathSync(each));
    const { files, links, leftOut } = listProjectFiles(selection, new Set(excluded));
    const shipped = new Set(files.map((file) => join(root, file.path)));
    for (const needed of options.required ?? []) refuseIfLeftOut(needed, shipped, folder);
    const lacking = [...(extent?.imported ?? []), ...(extent?.named ?? [])]
      .filter((file) => !shipped.has(file))
      .map((file) => pathFrom(root, file));

    const { layout, standInFiles } = layOut(root, folder, extent);
    const locate = (file: string): string => standInFiles.get(file) ?? join(root, file);
    for (const [file, source] of standInFiles) {
      files.push({ path: file, mode: 0o644, bytes: statSync(source).size });
    }
    const list: FileList = {
      files: await inParallel(files, (file) => hashFile(locate(file.path), file)),
      links,
      ...(inheritsModuleType(root) && { inheritedType: 'module' }),
      ...(layout && { layout }),
    };
    const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
    const { hash } = encodeFileList(list);
    return { ...list, hash, folder, root, totalBytes, leftOut, lacking, locate };
  } catch (error) {
    if (error instanceof OperatorError) throw error;
    throw new OperatorError(`Cannot read the project in ${resolve(path)}: ${messageOf(error)}.`);
  }
}

function refuseIfLeftOut(needed: string, shipped: ReadonlySet<string>, folder: string): void {
  if (shipped.has(join(folder, needed))) return;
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
  source: string,
  file: ProjectFiles['files'][number],
): Promise<SnapshotFile> {
  const chunks: string[] = [];
  while (chunks.length * MAX_BLOB_BYTES < file.bytes) {
    chunks.push(hashBlob(await readChunk(source, file, chunks.length)));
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

export async function readChunk(source: string, file: SizedFile, index: number): Promise<Buffer> {
  const chunk = Buffer.alloc(chunkBytes(file, index));
  const handle = await open(source).catch((error: NodeJS.ErrnoException) => {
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
