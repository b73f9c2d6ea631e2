import { mkdir, readdir, stat, utimes } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Source } from '@troupe/protocol/control/application';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { Store } from '@troupe/store/store';
import { makeFolderOnce, removeFolder } from './atomic-folder.js';
import { linkedFolders, noteLinked } from './linked-folders.js';
import { providePackages } from './provide-packages.js';
import { unpack } from './unpack.js';

/** Agents may share a state folder, so each keeps touching what it uses, and the rest expires. */
const UNUSED_FOR_MS = 60 * 60_000;
const TOUCH_PERIOD_MS = 10 * 60_000;
const FOLDER_NAME_LENGTH = 24;

type Progress = (message: string) => void;
type SnapshotSource = Extract<Source, { kind: 'snapshot' }>;

interface Preparation {
  project: Promise<string>;
  listeners: Progress[];
  lastMessage?: string;
}

function keyOf(source: Source): string {
  return source.kind === 'snapshot' ? source.hash : source.path;
}

/**
 * The releases unpacked on this machine, under `releases/`, and their packages, under `packages/`.
 */
export class ReleaseFolders {
  readonly #releases: string;
  readonly #packages: string;
  readonly #preparing = new Map<string, Preparation>();
  /** By `keyOf` a source, every folder that its replicas may be reading. */
  readonly #inUse = new Map<string, Set<string>>();

  constructor(
    readonly stateDir: string,
    private readonly store: () => Promise<Store>,
    private readonly log: Logger,
  ) {
    this.#releases = resolve(stateDir, 'releases');
    this.#packages = resolve(stateDir, 'packages');
    setInterval(() => void this.#touch(), TOUCH_PERIOD_MS).unref();
  }

  /**
   * The project folder, with its files and packages in place. Replicas that ask at once share the
   * work.
   */
  prepare(source: Source, onProgress: Progress): Promise<string> {
    if (source.kind === 'folder') return Promise.resolve(source.path);
    let preparation = this.#preparing.get(source.hash);
    if (!preparation) {
      const started: Preparation = {
        listeners: [],
        project: this.#prepare(source, (message) => {
          started.lastMessage = message;
          this.log.info(`Preparing a release: ${message}.`);
          for (const listener of started.listeners) listener(message);
        }).finally(() => this.#preparing.delete(source.hash)),
      };
      this.#preparing.set(source.hash, started);
      preparation = started;
    }
    preparation.listeners.push(onProgress);
    if (preparation.lastMessage) onProgress(preparation.lastMessage);
    return preparation.project;
  }

  /** The place for a Python environment of this name, which stays for as long as the source does. */
  async reserveForPython(source: Source, name: string): Promise<string> {
    const folder = join(this.#packages, name);
    this.#use(keyOf(source), [folder]);
    if (source.kind === 'snapshot')
      await noteLinked(this.#folderOf(source.hash), [folder], 'python');
    await this.#touch();
    return folder;
  }

  /** Removes what is not kept, and that no agent has used for an hour. It never rejects. */
  async prune(kept: readonly Source[]): Promise<void> {
    const keys = new Set(kept.map(keyOf));
    const hashes = new Set(
      kept.flatMap((source) => (source.kind === 'snapshot' ? source.hash : [])),
    );
    // What has only now fallen out of use starts its hour here.
    await this.#touch();
    for (const key of this.#inUse.keys()) {
      if (!keys.has(key) && !this.#preparing.has(key)) this.#inUse.delete(key);
    }
    for (const hash of hashes) await this.#useAsLinked(hash);
    await this.#touch();
    for (const parent of [this.#releases, this.#packages]) {
      for (const name of await readdir(parent).catch(() => [])) {
        await this.#removeIfUnused(join(parent, name));
      }
    }
  }

  #folderOf(hash: string): string {
    return join(this.#releases, hash.slice(0, FOLDER_NAME_LENGTH));
  }

  async #prepare({ hash, origin }: SnapshotSource, onProgress: Progress): Promise<string> {
    const folder = this.#folderOf(hash);
    try {
      await this.#useAsLinked(hash);
      await this.#touch();
      await mkdir(this.#releases, { recursive: true, mode: 0o700 });
      await makeFolderOnce(folder, async (scratch) =>
        unpack(new BlobStore(await this.store()), hash, scratch, onProgress),
      );
      const project = await providePackages(folder, origin, this.#packages, onProgress);
      await this.#useAsLinked(hash);
      await this.#touch();
      return project;
    } catch (error) {
      if (error instanceof OperatorError) throw error;
      throw new OperatorError(`Cannot unpack the release in ${folder}: ${messageOf(error)}.`);
    }
  }

  #use(key: string, folders: readonly string[]): void {
    this.#inUse.set(key, new Set([...(this.#inUse.get(key) ?? []), ...folders]));
  }

  /** The release may have been prepared before this agent started, or by another. */
  async #useAsLinked(hash: string): Promise<void> {
    const folder = this.#folderOf(hash);
    this.#use(hash, [folder, ...(await linkedFolders(folder))]);
  }

  async #touch(): Promise<void> {
    const now = new Date();
    const folders = new Set([...this.#inUse.values()].flatMap((each) => [...each]));
    await Promise.allSettled([...folders].map((folder) => utimes(folder, now, now)));
  }

  async #removeIfUnused(folder: string): Promise<void> {
    try {
      if (Date.now() - (await stat(folder)).mtimeMs > UNUSED_FOR_MS) await removeFolder(folder);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return;
      this.log.warn(`Cannot remove ${folder}, which is no longer used: ${messageOf(error)}.`);
    }
  }
}
