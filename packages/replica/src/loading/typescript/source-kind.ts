import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { compileFunction } from 'node:vm';
import { decodeText } from '@troupe/shared/bytes/text';

export type Format = 'module' | 'commonjs';

/** JSX is not TypeScript, but it needs the same compiler and the same settings. */
export const TYPESCRIPT_EXTENSIONS = ['.ts', '.tsx', '.mts', '.cts', '.jsx'];

const MODULE_SYNTAX = /(^|[;}])[ \t]?(import|export)[\s"'{*]|^[ \t]+(import|export) /m;

const formats = new Map<string, Format>();

export function isTypeScript(file: string): boolean {
  return TYPESCRIPT_EXTENSIONS.includes(extname(file));
}

export function isInstalled(path: string): boolean {
  return path.includes('/node_modules/');
}

/** What `tsc` makes of a file for Node.js: its extension says, or else its package's `type`. */
export function formatOf(file: string): Format {
  if (file.endsWith('.mts')) return 'module';
  if (file.endsWith('.cts')) return 'commonjs';
  const folder = dirname(file);
  if (!formats.has(folder)) {
    const manifest = findUpwards(folder, 'package.json');
    const isModule = manifest && readManifest(manifest).type === 'module';
    formats.set(folder, isModule ? 'module' : 'commonjs');
  }
  return formats.get(folder) as Format;
}

/** Whether JavaScript has `import` or `export`. The pattern is the quick test, parsing the sure one. */
export function isEsModule(text: string): boolean {
  try {
    if (MODULE_SYNTAX.test(text)) compileFunction(text);
    return false;
  } catch {
    return true;
  }
}

/** The nearest file of that name. The search does not leave an installed package. */
export function findUpwards(folder: string, name: string): string | undefined {
  if (basename(folder) === 'node_modules') return undefined;
  if (existsSync(join(folder, name))) return join(folder, name);
  return folder === dirname(folder) ? undefined : findUpwards(dirname(folder), name);
}

export function readManifest(file: string): { type?: unknown; main?: unknown } {
  try {
    return Object(JSON.parse(decodeText(readFileSync(file))));
  } catch (error) {
    throw new SyntaxError(`${file}: ${(error as Error).message}`);
  }
}
