import { mkdir, open, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import type { BlobStore } from '@troupe/release/blobs/blob-store';
import type { SnapshotFile } from '@troupe/release/snapshot/file-list';
import { inParallel } from '@troupe/shared/async/in-parallel';
import { formatBytes } from '@troupe/shared/bytes/format-bytes';

/** The snapshot's root, in a release's folder. */
export const FILES_FOLDER = 'project';
export const LAYOUT_FILE = 'layout.json';

/** Writes a snapshot's files to `project/` in `folder`. */
export async function unpack(
  blobs: BlobStore,
  snapshotHash: string,
  folder: string,
  onProgress: (message: string) => void,
): Promise<void> {
  const { files, links, inheritedType, layout } = await blobs.fileList(snapshotHash);
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  onProgress(`fetching the release's files (${formatBytes(totalBytes)})`);

  // Node.js and the loader search upwards for these two, and must not find strangers' above the
  // state folder.
  const packageJson = JSON.stringify({ type: inheritedType });
  await writeFile(join(folder, 'package.json'), packageJson, { flush: true });
  await writeFile(join(folder, 'tsconfig.json'), '{}', { flush: true });
  if (layout) await writeFile(join(folder, LAYOUT_FILE), JSON.stringify(layout), { flush: true });

  const project = join(folder, FILES_FOLDER);
  const parents = new Set([...files, ...links].map(({ path }) => dirname(join(project, path))));
  for (const parent of [project, ...parents]) await mkdir(parent, { recursive: true });
  await inParallel(files, (file) => writeFromBlobs(blobs, file, join(project, file.path)));
  // Links come last, so that nothing is ever written through one.
  for (const { path, target } of links) {
    const link = join(project, path);
    await symlink(relative(dirname(link), join(project, target)) || '.', link);
  }
}

async function writeFromBlobs(blobs: BlobStore, file: SnapshotFile, path: string): Promise<void> {
  const handle = await open(path, 'wx', file.mode);
  try {
    for (const hash of file.chunks) await handle.appendFile(await blobs.get(hash));
    // The folder is trusted once it has its name, so its content must reach the disk first.
    await handle.datasync();
  } finally {
    await handle.close();
  }
}
