import { inParallel } from '@troupe/shared/async/in-parallel';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { type Store, StoreUnavailable } from '@troupe/store/store';
import {
  BLOB_HASH_PATTERN,
  decodeFileList,
  type FileList,
  hashBlob,
  MAX_BLOB_BYTES,
} from '../snapshot/file-list.js';
import type { BlobTarget } from './upload-snapshot.js';

const BLOB_PREFIX = 'blobs/';
const PIN_PREFIX = 'blob-pins/';
const PIN_MS = 60 * 60_000;
const COLLECT_LOCK_MS = 60_000;
const MAX_HASHES_PER_QUESTION = 10_000;
const UPLOADER = 'uploader';
const COLLECTOR = 'collector';

class BlobMissing extends OperatorError {
  constructor() {
    super("Some of the release's files are not in the store. Deploy it again.");
  }
}

/**
 * Releases' files, in pieces named by their SHA-256. A blob that an upload relies on is pinned by
 * a lock, so that no controller collects it before the release that needs it is stored.
 */
export class BlobStore implements BlobTarget {
  constructor(
    private readonly store: Store,
    private readonly pinMs = PIN_MS,
  ) {}

  async missing(hashes: string[]): Promise<string[]> {
    if (!Array.isArray(hashes) || hashes.length > MAX_HASHES_PER_QUESTION) {
      throw new ServeError(400, `Ask about a list of at most ${MAX_HASHES_PER_QUESTION} hashes.`);
    }
    hashes.forEach(checkHash);
    await Promise.all(hashes.map((hash) => this.#pin(hash)));
    const present = new Set(await this.#hashes());
    return hashes.filter((hash) => !present.has(hash));
  }

  async put(hash: string, bytes: Uint8Array): Promise<void> {
    checkHash(hash);
    if (bytes.length > MAX_BLOB_BYTES) {
      throw new ServeError(413, `A blob is at most ${MAX_BLOB_BYTES} bytes.`);
    }
    if (hashBlob(bytes) !== hash) {
      throw new ServeError(400, 'The content does not have that hash. Deploy again.');
    }
    await Promise.all([this.#pin(hash), this.store.write(BLOB_PREFIX + hash, bytes)]);
  }

  async get(hash: string): Promise<Uint8Array> {
    const bytes = await this.store.get(BLOB_PREFIX + hash);
    if (bytes && hashBlob(bytes) === hash) return bytes;
    // A damaged blob would otherwise never be uploaded again.
    if (bytes) await this.store.write(BLOB_PREFIX + hash, undefined);
    throw new BlobMissing();
  }

  async fileList(snapshotHash: string): Promise<FileList> {
    return (await decodeFileList(snapshotHash, (hash) => this.get(hash))).list;
  }

  /** Throws a 400 unless the snapshot is whole, and stays inside its folder. */
  async verify(snapshotHash: string): Promise<void> {
    try {
      const needed = await this.#blobsOf(snapshotHash);
      const present = new Set(await this.#hashes());
      if (!needed.every((hash) => present.has(hash))) throw new BlobMissing();
    } catch (error) {
      const isSnapshotAtFault =
        error instanceof OperatorError && !(error instanceof StoreUnavailable);
      throw isSnapshotAtFault ? new ServeError(400, error.message) : error;
    }
  }

  /** Removes the blobs that no kept snapshot has and no upload has pinned. Returns their number. */
  async collect(keptSnapshotHashes: Iterable<string>): Promise<number> {
    const kept = new Set<string>();
    for (const snapshotHash of new Set(keptSnapshotHashes)) {
      // A snapshot whose file list is lost cannot be used, so its blobs need not be kept.
      const hashes = await this.#blobsOf(snapshotHash).catch((error: unknown) => {
        if (error instanceof BlobMissing) return [];
        throw error;
      });
      for (const hash of hashes) kept.add(hash);
    }
    const unused = (await this.#hashes()).filter((hash) => !kept.has(hash));
    return (await inParallel(unused, (hash) => this.#removeUnlessPinned(hash))).filter(Boolean)
      .length;
  }

  async #hashes(): Promise<string[]> {
    return (await this.store.keys(BLOB_PREFIX)).map((key) => key.slice(BLOB_PREFIX.length));
  }

  async #blobsOf(snapshotHash: string): Promise<string[]> {
    const { list, parts } = await decodeFileList(snapshotHash, (hash) => this.get(hash));
    return [snapshotHash, ...parts, ...list.files.flatMap(({ chunks }) => chunks)];
  }

  async #pin(hash: string): Promise<void> {
    await this.store.lock({ key: PIN_PREFIX + hash, token: UPLOADER }, this.pinMs, COLLECTOR);
  }

  async #removeUnlessPinned(hash: string): Promise<boolean> {
    const claim = { key: PIN_PREFIX + hash, token: COLLECTOR };
    const { holder } = await this.store.lock(claim, COLLECT_LOCK_MS);
    if (holder !== COLLECTOR) return false;
    const removed = await this.store.write(BLOB_PREFIX + hash, undefined, claim);
    await this.store.unlock(claim);
    return removed;
  }
}

function checkHash(hash: unknown): void {
  if (typeof hash === 'string' && BLOB_HASH_PATTERN.test(hash)) return;
  throw new ServeError(400, 'A blob is named by its SHA-256, in 64 lower-case hexadecimal digits.');
}
