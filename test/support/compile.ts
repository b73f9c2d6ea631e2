// A replica starts in half the time without the compiler, and the tests start many hundreds. The
// examples, and the tests of deploying and developing, give Troupe their TypeScript as it is.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSync, transformSync } from 'esbuild';
import manifest from '../../package.json' with { type: 'json' };

/** Libraries of many files, each of which a replica would fetch through its module hooks. */
const INLINED = ['zod', 'valibot', 'hono'];
const PACKAGES = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });
const EXTERNAL = [manifest.name, ...PACKAGES.filter((name) => !INLINED.includes(name))];

export function toJavaScript(typeScript: string): string {
  return transformSync(typeScript, { loader: 'ts', target: 'node20' }).code;
}

const written = new Set<string>();

/** Bundles a module with the sources that it imports into `folder`. Stack traces still name the source. */
export function compileModule(module: string, folder: string): string {
  const outfile = join(folder, 'app.mjs');
  if (written.has(outfile)) return outfile;
  const { outputFiles } = buildSync({
    entryPoints: [module],
    outfile,
    bundle: true,
    external: EXTERNAL,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    sourcemap: 'inline',
    sourcesContent: false,
    write: false,
  });
  writeWhole(outfile, outputFiles[0]!.text);
  written.add(outfile);
  return outfile;
}

/** Copies a config file into `folder`, with each TypeScript module that it names compiled. */
export function compileConfig(file: string, folder: string): string {
  const config = readFileSync(file, 'utf8');
  if (!/\.ts$/m.test(config)) return file;
  let count = 0;
  const compiled = config.replace(/\S+\.ts$/gm, (module) =>
    compileModule(join(dirname(file), module), join(folder, `${count++}`)),
  );
  writeWhole(join(folder, 'troupe.yaml'), compiled);
  return join(folder, 'troupe.yaml');
}

/** Renames the file into place, since another test file may be running it. */
function writeWhole(file: string, text: string): void {
  const scratch = `${dirname(file)}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(scratch, text);
  renameSync(scratch, file);
}
