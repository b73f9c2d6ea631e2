import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { ROOT } from './root.mjs';

const PUBLIC_MODULES = [
  'sdk/src/index',
  'sdk/src/client/index',
  'sdk/src/node/index',
  'sdk/src/openai/index',
  'cli/src/testing',
];
const IMPORT = /(?<=\bfrom |\bimport ?\(?)(['"])(\.\.?\/[^'"]+|@troupe\/[^'"]+)\1/g;

/**
 * Writes the declarations that the public modules reach, and no others. Workspace names become
 * relative paths: users have no `@troupe/shared`, and would silently get `any` in its place.
 */
export async function buildDeclarations(outdir) {
  const emitted = mkdtempSync(join(tmpdir(), 'troupe-types-'));
  try {
    const diagnostics = await emit(emitted);
    // A set's iterator also visits what is added on the way.
    const modules = new Set(PUBLIC_MODULES);
    for (const module of modules) {
      const file = `${module}.d.ts`;
      if (!existsSync(join(emitted, file))) throw new Error(`tsc made no ${file}\n${diagnostics}`);
      const text = readFileSync(join(emitted, file), 'utf8').replace(IMPORT, (_, __, specifier) => {
        const imported = resolveModule(specifier, module);
        modules.add(imported);
        const path = posix.relative(posix.dirname(module), imported);
        return `'${path.startsWith('.') ? path : `./${path}`}.js'`;
      });
      mkdirSync(dirname(join(outdir, file)), { recursive: true });
      writeFileSync(join(outdir, file), text);
    }
  } finally {
    rmSync(emitted, { recursive: true, force: true });
  }
}

/** Type errors are for `npm run typecheck` to report. Here only a missing file is a failure. */
function emit(outdir) {
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const args = [tsc, '-p', join(ROOT, 'scripts/tsconfig.declarations.json'), '--outDir', outdir];
  return new Promise((resolve) => {
    execFile(process.execPath, args, (_error, stdout, stderr) => resolve(stdout + stderr));
  });
}

/** The module that a specifier names, as a path under packages/ without an extension. */
function resolveModule(specifier, importer) {
  if (specifier.startsWith('@troupe/')) return specifier.replace(/^@troupe\/([^/]+)/, '$1/src');
  return posix.join(posix.dirname(importer), specifier.replace(/\.[jt]s$/, ''));
}
