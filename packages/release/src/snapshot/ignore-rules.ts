import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import ignore, { type Ignore } from 'ignore';

const NEVER_SHIPPED = /^(node_modules|\.git|\.troupe|\.env.*)$/;
/** Config files hold `env` values, and editing one is no change of code. */
const CONFIG_FILE = /^troupe(\.[\w-]+)?\.(ya?ml|json)$/;

export const LOCKFILES = [
  'npm-shrinkwrap.json',
  'package-lock.json',
  'pnpm-lock.yaml',
  'yarn.lock',
  'bun.lock',
];

/** Whatever the ignore files say: without these, an agent could not provide the right packages. */
const ALWAYS_SHIPPED = new Set(['package.json', ...LOCKFILES]);

export function isNeverShipped(name: string): boolean {
  return NEVER_SHIPPED.test(name) || CONFIG_FILE.test(name);
}

interface Layer {
  /** The folder of the ignore file: empty, or ending in a slash. */
  prefix: string;
  patterns: Ignore;
}

/** The ignore files that bear on one folder of a project. As in git, the deepest one decides. */
export class IgnoreRules {
  constructor(
    private readonly root: string,
    private readonly layers: readonly Layer[] = [],
    private readonly fileNames: readonly string[] = ['.troupeignore', '.gitignore'],
  ) {}

  /** The rules within a folder. A `.troupeignore` displaces every `.gitignore` at or below it. */
  enter(prefix: string): IgnoreRules {
    const name = this.fileNames.find((each) => existsSync(join(this.root, prefix, each)));
    if (!name) return this;
    const text = decodeText(readFileSync(join(this.root, prefix, name)));
    const layer = { prefix, patterns: ignore({ ignorecase: false }).add(text) };
    const fileNames = name === '.troupeignore' ? [name] : this.fileNames;
    return new IgnoreRules(this.root, [layer, ...this.layers], fileNames);
  }

  /** A folder's path ends in a slash. */
  ignores(path: string): boolean {
    if (ALWAYS_SHIPPED.has(path)) return false;
    for (const { prefix, patterns } of this.layers) {
      const { ignored, unignored } = patterns.test(path.slice(prefix.length));
      if (ignored || unignored) return ignored;
    }
    return false;
  }
}
