import { inParallel } from '@troupe/shared/async/in-parallel';
import { encodeFileList, hashBlob } from '../snapshot/file-list.js';
import {
  changedMeanwhile,
  chunkBytes,
  readChunk,
  type Snapshot,
} from '../snapshot/take-snapshot.js';

/** Keeps one request for the missing hashes under 100 KiB. */
const HASHES_PER_QUESTION = 1000;

/** Where blobs go: the store itself, or the admin API in front of it. */
export interface BlobTarget {
  /** The hashes whose blobs the target lacks. */
  missing(hashes: string[]): Promise<string[]>;
  put(hash: string, bytes: Uint8Array): Promise<void>;
}

/** Counts only what the target lacked, so a total of 0 means that it had everything. */
export interface UploadProgress {
  sentBytes: number;
  totalBytes: number;
}

interface Blob {
  hash: string;
  bytes: number;
  read(): Promise<Uint8Array>;
}

function blobsOf(snapshot: Snapshot): Blob[] {
  const { files, links, inheritedType, layout } = snapshot;
  const blobs = new Map<string, Blob>();
  for (const file of files) {
    for (const [index, hash] of file.chunks.entries()) {
      const read = async (): Promise<Uint8Array> => {
        const chunk = await readChunk(snapshot.locate(file.path), file, index);
        if (hashBlob(chunk) !== hash) throw changedMeanwhile(file.path);
        return chunk;
      };
      blobs.set(hash, { hash, bytes: chunkBytes(file, index), read });
    }
  }
  for (const [hash, content] of encodeFileList({ files, links, inheritedType, layout }).blobs) {
    blobs.set(hash, { hash, bytes: content.length, read: async () => content });
  }
  return [...blobs.values()];
}

/** Sends what the target lacks. An upload that was cut short goes on from where it stopped. */
export async function uploadSnapshot(
  snapshot: Snapshot,
  target: BlobTarget,
  onProgress: (progress: UploadProgress) => void = () => {},
): Promise<void> {
  const blobs = blobsOf(snapshot);
  const missing = new Set<string>();
  for (let start = 0; start < blobs.length; start += HASHES_PER_QUESTION) {
    const hashes = blobs.slice(start, start + HASHES_PER_QUESTION).map(({ hash }) => hash);
    for (const hash of await target.missing(hashes)) missing.add(hash);
  }

  const wanted = blobs.filter(({ hash }) => missing.has(hash));
  const totalBytes = wanted.reduce((sum, { bytes }) => sum + bytes, 0);
  let sentBytes = 0;
  onProgress({ sentBytes, totalBytes });
  await inParallel(wanted, async ({ hash, bytes, read }) => {
    await target.put(hash, await read());
    sentBytes += bytes;
    onProgress({ sentBytes, totalBytes });
  });
}
