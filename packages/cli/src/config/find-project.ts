import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import {
  foldersUpFrom,
  holds,
  isTroupe,
  nearestPackageFolder,
  pathFrom,
} from '@troupe/release/snapshot/package-json';
import { closestName } from '@troupe/release/spec/suggest';
import type { Target } from './target.js';

export const MODULE_EXTENSION = /\.([cm]?[jt]s|[jt]sx)$/i;

/** Each `from '…'`, `import '…'`, `import('…')` and `require('…')` of a relative path. */
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`](\.{1,2}\/[^'"`\n]*)['"`]/g;

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Why there is no file to read at a path, as the rest of a sentence. */
export function missingFileProblem(path: string): string | undefined {
  if (isFile(path)) return undefined;
  if (existsSync(path)) return 'is a folder. Name a file in it, such as app.ts or troupe.yaml.';
  const folder = dirname(resolve(path));
  const isFolder = existsSync(folder) && statSync(folder).isDirectory();
  const closest = closestName(basename(path), isFolder ? readdirSync(folder) : []);
  return `does not exist in ${folder}.${closest ? ` Did you mean "${closest}"?` : ''}`;
}

/** The module and what it imports by relative paths, to any depth. */
function importedFiles(module: string): Set<string> {
  const files = new Set([module]);
  for (const file of files) {
    if (!MODULE_EXTENSION.test(file)) continue;
    for (const [, specifier = ''] of readFileSync(file, 'utf8').matchAll(RELATIVE_IMPORT)) {
      const path = resolve(dirname(file), specifier);
      const endings = ['', '.ts', '.tsx', '.js', '.json', '/index.ts', '/index.js'];
      const candidates = [
        path.replace(/\.([cm]?)js(x?)$/, '.$1ts$2'),
        ...endings.map((e) => path + e),
      ];
      const found = candidates.find(isFile);
      if (found) files.add(resolve(found));
    }
  }
  return files;
}

/**
 * The project is the nearest package above the module. Where there is none, or it is Troupe's own
 * checkout, it is the config's folder or else the module's, widened to hold all relative imports.
 */
export function findProject(
  modulePath: string,
  configFile?: string,
): Pick<Target, 'projectFolder' | 'module'> {
  const module = realpathSync(modulePath);
  let projectFolder = nearestPackageFolder(dirname(module));
  if (!projectFolder || isTroupe(projectFolder)) {
    const configFolder = configFile && realpathSync(dirname(configFile));
    const start = configFolder && holds(configFolder, module) ? configFolder : dirname(module);
    const files = [...importedFiles(module)];
    const holdsAll = (folder: string): boolean => files.every((file) => holds(folder, file));
    projectFolder = foldersUpFrom(start).find(holdsAll) ?? start;
  }
  return { projectFolder, module: pathFrom(projectFolder, module) };
}
