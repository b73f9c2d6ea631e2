import { type FSWatcher, readdirSync, readFileSync, statSync, watch } from 'node:fs';
import { basename, join } from 'node:path';

/** An editor's save is several events, and a formatter or a checkout touches many files. */
const SETTLE_MS = 50;
const MAX_FOLDERS = 2000;
const MODULE = /\.[cm]?[jt]sx?$/;

/** JSON is code only if it is imported. An application that writes some must not restart itself. */
export function isCode(path: string, folders: readonly string[]): boolean {
  const name = basename(path);
  if (MODULE.test(name) || name === 'package.json' || name === 'tsconfig.json') return true;
  if (!name.endsWith('.json')) return false;
  const importsIt = (file: string): boolean =>
    [...readFileSync(file, 'utf8').matchAll(/(?:from|import|require)[\s(]*['"]([^'"]+)/g)].some(
      ([, specifier = '']) => basename(specifier) === name,
    );
  return folders.some((folder) => {
    try {
      return readdirSync(folder).some((file) => MODULE.test(file) && importsIt(join(folder, file)));
    } catch {
      return false;
    }
  });
}

/** Calls back with the paths that changed under the folders. Returns a function that stops it. */
export function watchFiles(
  roots: readonly string[],
  onChange: (paths: string[], watchedFolders: string[]) => void,
): () => void {
  // Not `recursive`: on Linux that walks node_modules too, and misses files saved by renaming.
  const watchers = new Map<string, FSWatcher>();
  const changed = new Set<string>();
  let timer: NodeJS.Timeout | undefined;
  const isSkipped = (name: string): boolean => name === 'node_modules' || name.startsWith('.');

  function onEvent(folder: string, name: string | null): void {
    if (!name || isSkipped(name)) return;
    const path = join(folder, name);
    watchers.get(path)?.close();
    watchers.delete(path);
    add(path);
    changed.add(path);
    clearTimeout(timer);
    timer = setTimeout(() => {
      onChange([...changed], [...watchers.keys()]);
      changed.clear();
    }, SETTLE_MS);
  }

  function add(folder: string): void {
    try {
      if (watchers.has(folder) || watchers.size >= MAX_FOLDERS || !statSync(folder).isDirectory())
        return;
      watchers.set(
        folder,
        watch(folder, (_event, name) => onEvent(folder, name)).on('error', () => {}),
      );
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        if (entry.isDirectory() && !isSkipped(entry.name)) add(join(folder, entry.name));
      }
    } catch {
      // It has gone again, or is not ours to read.
    }
  }

  for (const root of roots) add(root);
  return () => {
    clearTimeout(timer);
    for (const watcher of watchers.values()) watcher.close();
  };
}
