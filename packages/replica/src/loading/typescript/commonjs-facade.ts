// Node.js learns a CommonJS file's exports by reading it, and it cannot read TypeScript. So `import`
// gets an ES module that stands in for the file, and `require` loads the only real copy.
import { createRequire } from 'node:module';
import { resolveFirst } from '../hooks/resolution.js';
import { compile } from './compile.js';
import { library } from './libraries.js';

interface Importer {
  /** Nothing imports the file: it was started, so `require.main === module` holds in it. */
  isEntry: boolean;
  /** The importer expects the file's own default. To an ES module, Node.js gives all its exports. */
  fromCommonJs: boolean;
}

export function commonJsFacade(file: string, { isEntry, fromCommonJs }: Importer): string {
  const names = [...new Set(exportsOf(file, new Set()))].filter((name) => name !== 'default');
  return [
    `import Module from 'node:module';`,
    `const all = Module._load(${JSON.stringify(file)}, undefined, ${isEntry});`,
    `export default ${fromCommonJs} && all?.__esModule ? all.default : all;`,
    ...names.map((name, index) => {
      const quoted = JSON.stringify(name);
      return `const _${index} = all?.[${quoted}]; export { _${index} as ${quoted} };`;
    }),
  ].join('\n');
}

function exportsOf(file: string, seen: Set<string>): string[] {
  if (seen.has(file)) return [];
  const { exports, reexports } = library('cjs-module-lexer').parse(compile(file, 'commonjs').code);
  seen.add(file);
  const passedOn = reexports.flatMap((specifier) => {
    try {
      const source = resolveFirst(specifier, file) ?? createRequire(file).resolve(specifier);
      return exportsOf(source, seen);
    } catch {
      // If it is really missing or broken, running the file will say so.
      return [];
    }
  });
  return [...exports, ...passedOn];
}
