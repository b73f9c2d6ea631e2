import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { track, untrack } from './cleanup.js';
import { compileConfig, compileModule } from './compile.js';

export const ROOT = resolve(fileURLToPath(import.meta.url), '../../..');

type Files = Record<string, string | Uint8Array>;

/** The path of an application in test/apps. Its TypeScript is compiled first: see compile.ts. */
export function fixture(name: string): string {
  const path = join(ROOT, 'test', 'apps', name);
  const folder = join(ROOT, '.tools', 'apps', name);
  if (name.endsWith('.yaml')) return compileConfig(path, folder);
  return name.endsWith('.ts') ? compileModule(path, folder) : path;
}

/** A TypeScript file of this repository as JavaScript, which a process can load without tsx. */
export function compiled(source: URL): string {
  const path = fileURLToPath(source);
  return compileModule(path, join(ROOT, '.tools', 'compiled', relative(ROOT, path)));
}

/** A folder that is removed at clean-up. */
export class TemporaryFolder {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'troupe-test-')));

  constructor(files: Files = {}) {
    track(this).write(files);
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  write(files: Files): void {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content);
    }
  }

  close(): void {
    untrack(this);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  closeNow(): void {
    this.close();
  }
}

/** An ES module project outside the repository. Its files can import `troupe-serve`. */
export function temporaryProject(files: Files): TemporaryFolder {
  return new TemporaryFolder({ 'package.json': '{ "type": "module" }\n', ...files });
}
