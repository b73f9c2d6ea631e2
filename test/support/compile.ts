// A replica starts in half the time without the compiler, and the tests start many hundreds. The
// examples, and the tests of deploying and developing, give Troupe their TypeScript as it is.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync, transformSync } from 'esbuild';

export function toJavaScript(typeScript: string): string {
  return transformSync(typeScript, { loader: 'ts', target: 'node20' }).code;
}

/** Bundles a module with its relative imports into `folder`. Stack traces still name the source. */
export function compileModule(module: string, folder: string): string {
  const outfile = join(folder, 'app.mjs');
  const { outputFiles } = buildSync({
    entryPoints: [module],
    outfile,
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    target: 'node20',
    sourcemap: 'inline',
    write: false,
  });
  // Renamed into place, since another test file may be running the same module.
  const scratch = `${folder}.${process.pid}`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(scratch, outputFiles[0]!.contents);
  renameSync(scratch, outfile);
  return outfile;
}
