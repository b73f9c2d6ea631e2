import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/index.js';

const TYPES = join(ROOT, 'dist', 'types');
const DECLARED_NAME =
  /^(?:export )?(?:declare )?(?:abstract )?(?:class|const|enum|function|interface|namespace|type) (\w+)/;

/** A declaration file's top-level statements, without comments. */
function statementsOf(file: string): string[] {
  const text = readFileSync(file, 'utf8').replace(/^ *\/\*[\s\S]*?\*\/\n/gm, '');
  return text.split(/^(?=[a-z])/m).map((statement) => statement.trimEnd());
}

function exportedNames(file: string): string[] {
  return statementsOf(file).flatMap((statement) => {
    if (!statement.startsWith('export')) return [];
    const list = /^export (?:type )?\{(.*?)\}/.exec(statement)?.[1];
    return list?.match(/\w+(?= *(,|$))/g) ?? DECLARED_NAME.exec(statement)?.[1] ?? [];
  });
}

/** Each entry's exports, then every declaration that they reach. Moving one changes nothing here. */
export function describeTypes(): string[] {
  const declarations = new Map<string, string[]>();
  for (const file of readdirSync(TYPES, { recursive: true, encoding: 'utf8' }).sort()) {
    for (const statement of file.endsWith('.d.ts') ? statementsOf(join(TYPES, file)) : []) {
      const name = DECLARED_NAME.exec(statement)?.[1];
      const bare = statement.replace(/^(export )?(declare )?|import\(.*?\)\./g, '');
      if (name) declarations.set(name, [...(declarations.get(name) ?? []), bare]);
    }
  }

  const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const entries = Object.entries<{ types?: string }>(manifest.exports).flatMap(
    ([path, { types }]) =>
      types
        ? { path: join(manifest.name, path), names: exportedNames(join(ROOT, types)).sort() }
        : [],
  );
  // A set's iterator also visits what is added on the way.
  const reached = new Set(entries.flatMap(({ names }) => names));
  for (const name of reached) {
    const text = declarations.get(name)?.join('\n') ?? '';
    const typeParameters: string[] =
      /^\w+ \w+<(.*?)>/.exec(text)?.[1]?.match(/(?<=^|, )\w+/g) ?? [];
    // A word before a colon or a bracket is a member's or a parameter's name, not a reference.
    for (const word of text.match(/\b\w+\b(?!\??[:(])/g) ?? []) {
      if (declarations.has(word) && !typeParameters.includes(word)) reached.add(word);
    }
  }
  return [
    ...entries.flatMap(({ path, names }) => [path, ...names.map((name) => `  ${name}`)]),
    '',
    ...[...reached].sort().flatMap((name) => declarations.get(name) ?? []),
  ];
}
