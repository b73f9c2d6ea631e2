import { createHash } from 'node:crypto';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { isLayout, type Layout, pathsOfLayout } from './layout.js';

/** Written into each snapshot. Raise it for any change that an older reader would misread. */
const FORMAT_VERSION = 1;

export const MAX_BLOB_BYTES = 1024 * 1024;
export const MAX_SNAPSHOT_BYTES = 256 * 1024 * 1024;
export const BLOB_HASH_PATTERN = /^[\da-f]{64}$/;

export interface SnapshotFile {
  /** Relative to the snapshot's root, with forward slashes. */
  path: string;
  /** 0o755 or 0o644, so that a umask cannot change the hash. */
  mode: number;
  bytes: number;
  /** The hashes of the blobs that make up its content, in order. */
  chunks: string[];
}

export interface SnapshotLink {
  path: string;
  /** Relative to the snapshot's root, like `path`; `.` for the root itself. */
  target: string;
}

export interface FileList {
  files: SnapshotFile[];
  links: SnapshotLink[];
  /** The `type` that a project with no package.json of its own inherited where it was written. */
  inheritedType?: 'module';
  /** Absent when the snapshot is the project folder and nothing more. */
  layout?: Layout;
}

export function hashBlob(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** True for a relative path that stays inside its folder, on any system. */
export function isInsidePath(path: unknown): boolean {
  if (typeof path !== 'string' || /[\\\0]|^[a-z]:/i.test(path)) return false;
  return path.split('/').every((step) => step !== '' && step !== '.' && step !== '..');
}

/**
 * A list may outgrow a blob, so it is cut into parts, and a small root blob names them. The
 * root's hash is the snapshot's. It comes last in `blobs`.
 */
export function encodeFileList(list: FileList): { hash: string; blobs: Map<string, Uint8Array> } {
  const text = Buffer.from(JSON.stringify(list));
  const blobs = new Map<string, Uint8Array>();
  const parts: string[] = [];
  for (let start = 0; start < text.length; start += MAX_BLOB_BYTES) {
    const part = text.subarray(start, start + MAX_BLOB_BYTES);
    const partHash = hashBlob(part);
    parts.push(partHash);
    blobs.set(partHash, part);
  }
  const root = Buffer.from(JSON.stringify({ version: FORMAT_VERSION, parts }));
  const hash = hashBlob(root);
  return { hash, blobs: blobs.set(hash, root) };
}

/** Reads a snapshot's list, and refuses one that would write outside its folder. */
export async function decodeFileList(
  hash: string,
  readBlob: (hash: string) => Promise<Uint8Array>,
): Promise<{ list: FileList; parts: string[] }> {
  const { version, parts } = parseObject(await readBlob(hash));
  if (typeof version === 'number' && version > FORMAT_VERSION) {
    throw new OperatorError(
      `The release's files are in format ${version}, and this Troupe reads up to ` +
        `${FORMAT_VERSION}. Upgrade Troupe here.`,
    );
  }
  if (version !== FORMAT_VERSION || !isHashList(parts)) throw malformed();
  if (parts.length * MAX_BLOB_BYTES > MAX_SNAPSHOT_BYTES) throw malformed();
  const list = parseObject(Buffer.concat(await Promise.all(parts.map(readBlob))));
  if (!isFileList(list)) throw malformed();
  checkPaths(list);
  return { list, parts };
}

function malformed(): OperatorError {
  return new OperatorError("The release's list of files is malformed. Deploy it again.");
}

function parseObject(bytes: Uint8Array): Record<string, unknown> {
  try {
    return { ...JSON.parse(new TextDecoder().decode(bytes)) };
  } catch {
    throw malformed();
  }
}

function isHashList(value: unknown): value is string[] {
  const isHash = (hash: unknown): boolean =>
    typeof hash === 'string' && BLOB_HASH_PATTERN.test(hash);
  return Array.isArray(value) && value.every(isHash);
}

function isFileList(value: object): value is FileList {
  const { files, links, layout } = value as Partial<FileList>;
  const isFile = (file: SnapshotFile | null): boolean =>
    isHashList(file?.chunks) &&
    Number.isInteger(file.bytes) &&
    file.bytes >= 0 &&
    file.chunks.length === Math.ceil(file.bytes / MAX_BLOB_BYTES) &&
    (file.mode === 0o644 || file.mode === 0o755);
  if (!Array.isArray(files) || !files.every(isFile)) return false;
  if (layout !== undefined && !isLayout(layout)) return false;
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  return totalBytes <= MAX_SNAPSHOT_BYTES && Array.isArray(links) && links.every(Boolean);
}

function checkPaths({ files, links, layout }: FileList): void {
  const paths = [...files, ...links].map(({ path }) => path);
  const targets = [...links.map(({ target }) => target), ...(layout ? pathsOfLayout(layout) : [])];
  for (const path of [...paths, ...targets.filter((target) => target !== '.')]) {
    if (isInsidePath(path)) continue;
    throw new OperatorError(`The path ${JSON.stringify(path)} would leave the release's folder.`);
  }
  // An entry below a link would be written wherever the link leads.
  const taken = new Set(paths);
  if (taken.size < paths.length) throw malformed();
  for (const path of paths) {
    if (path.split('/', 1)[0] === 'node_modules') throw malformed();
    for (let end = path.indexOf('/'); end !== -1; end = path.indexOf('/', end + 1)) {
      if (taken.has(path.slice(0, end))) throw malformed();
    }
  }
}
