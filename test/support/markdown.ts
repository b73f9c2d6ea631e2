import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './project.js';

export interface CodeBlock {
  language: string;
  /** The line of the page on which the code begins. */
  line: number;
  code: string;
}

const FENCED = /^( *)```(\S*).*\n([\s\S]*?)^\1```$/gm;

/** A Markdown page of the repository, as its code blocks and the prose around them. */
export function readPage(path: string): { blocks: CodeBlock[]; prose: string } {
  const text = readFileSync(join(ROOT, path), 'utf8');
  const blocks = [...text.matchAll(FENCED)].map((match) => ({
    language: match[2]!,
    line: text.slice(0, match.index).split('\n').length + 1,
    code: match[3]!,
  }));
  return { blocks, prose: text.replace(FENCED, '') };
}
