import { type FSWatcher, readdirSync, readFileSync, statSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ENVIRONMENT_MARKS, isMadeByPython } from '@troupe/release/python/made-by-python';
import { holds } from '@troupe/release/snapshot/package-json';

/** An editor's save is several events, and a formatter or a checkout touches many files. */
const SETTLE_MS = 50;
const MAX_FOLDERS = 2000;
const MODULE = /\.[cm]?[jt]sx?$/;
const PYTHON = /\.py$|^(requirements\.txt|uv\.lock|uv\.toml|pyproject\.toml|\.python-version)$/;

/** JSON is code only if it is imported. An application that writes some must not restart itself. */
export function isCode(path: string, folders: readonly string[]): boolean {
  const name = basename(path);
  if (MODULE.test(name) || name === 'package.json' || name === 'tsconfig.json') return true;
  if (PYTHON.test(name)) return true;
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

export interface FileWatcher {
  /** Watches all that is under these folders, and these single files, from now on. */
  add(folders: readonly string[], files?: readonly string[]): void;
  stop(): void;
}

/** Calls back with the paths that changed. */
export function watchFiles(
  onChange: (paths: string[], watchedFolders: string[]) => void,
): FileWatcher {
  // Not `recursive`: on Linux that walks node_modules too, and misses files saved by renaming.
  const watchers = new Map<string, FSWatcher>();
  const fileWatchers = new Map<string, FSWatcher>();
  const singleFiles = new Set<string>();
  let stopped = false;
  const changed = new Set<string>();
  let timer: NodeJS.Timeout | undefined;
  const isSkipped = (name: string): boolean =>
    name === 'node_modules' || (name.startsWith('.') && name !== '.python-version');

  function onEvent(folder: string, name: string | null): void {
    if (!name || isSkipped(name)) return;
    const path = join(folder, name);
    // A virtual environment is an ordinary folder for the first moments of its making.
    if (ENVIRONMENT_MARKS.includes(name) && watchers.has(dirname(folder))) forget(folder);
    else {
      watchers.get(path)?.close();
      watchers.delete(path);
      if (addUnlessPythons(path)) note(path);
    }
  }

  /** It asks twice, since an environment's mark may be written just before the watch begins. */
  function addUnlessPythons(path: string): boolean {
    if (!isMadeByPython(path)) add(path);
    if (!isMadeByPython(path)) return true;
    forget(path);
    return false;
  }

  function forget(folder: string): void {
    for (const path of changed) if (holds(folder, path)) changed.delete(path);
    for (const [path, watcher] of watchers) {
      if (!holds(folder, path)) continue;
      watcher.close();
      watchers.delete(path);
    }
  }

  function note(path: string): void {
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
        if (entry.isDirectory() && !isSkipped(entry.name))
          addUnlessPythons(join(folder, entry.name));
      }
    } catch {
      // It has gone again, or is not ours to read.
    }
  }

  /** By way of its folder, because a watch on the file itself ends when a save replaces it. */
  function addFile(file: string): void {
    const folder = dirname(file);
    singleFiles.add(file);
    if (fileWatchers.has(folder) || fileWatchers.size >= MAX_FOLDERS) return;
    try {
      const watcher = watch(folder, (_event, name) => {
        if (name && singleFiles.has(join(folder, name))) note(join(folder, name));
      });
      fileWatchers.set(
        folder,
        watcher.on('error', () => {}),
      );
    } catch {
      // As for a folder.
    }
  }

  return {
    add(folders, files = []) {
      if (stopped) return;
      for (const file of files) addFile(file);
      for (const folder of folders) add(folder);
    },
    stop() {
      stopped = true;
      clearTimeout(timer);
      for (const watcher of [...watchers.values(), ...fileWatchers.values()]) watcher.close();
    },
  };
}
