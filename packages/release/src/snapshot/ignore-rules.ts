import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import ignore, { type Ignore } from 'ignore';
import { LOCKFILES } from '../project/package-managers.js';

const NEVER_SHIPPED = /^(node_modules|\.git|\.troupe|\.env.*)$/;
/** Config files hold `env` values, and editing one is no change of code. */
const CONFIG_FILE = /^troupe(\.[\w-]+)?\.(ya?ml|json)$/;

/** Whatever the ignore files say: without these, an agent could not provide the right packages. */
export const ALWAYS_SHIPPED = ['package.json', ...LOCKFILES];

export function isNeverShipped(name: string): boolean {
  return NEVER_SHIPPED.test(name) || CONFIG_FILE.test(name);
}

interface Layer {
  /** The folder of the ignore file: empty, or ending in a slash. */
  prefix: string;
  fileName: string;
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
    const layer = { prefix, fileName: name, patterns: ignore({ ignorecase: false }).add(text) };
    const fileNames = name === '.troupeignore' ? [name] : this.fileNames;
    return new IgnoreRules(this.root, [layer, ...this.layers], fileNames);
  }

  /** What is left of the rules for something that is shipped whatever git makes of it. */
  withoutGit(): IgnoreRules {
    const layers = this.layers.filter(({ fileName }) => fileName !== '.gitignore');
    return new IgnoreRules(this.root, layers, this.fileNames);
  }

  /** A folder's path ends in a slash. */
  ignores(path: string): boolean {
    for (const { prefix, patterns } of this.layers) {
      const { ignored, unignored } = patterns.test(path.slice(prefix.length));
      if (ignored || unignored) return ignored;
    }
    return false;
  }
}
