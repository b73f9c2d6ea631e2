// A sentiment scorer that works from a word list: small, but enough to stand in for your model.
import { readFile } from 'node:fs/promises';

export interface Model {
  /** From -1, damning, to 1, glowing. */
  scoreAll(texts: string[]): number[];
}

const NEGATION = /^(not|no|never|hardly|cannot|\w+n['’]t)$/;
const EMPHASIS = /^(very|really|so|extremely|absolutely|truly)$/;
/** "Not great" is milder than "terrible". */
const NEGATED = -0.5;
const EMPHASIZED = 1.5;

export async function loadModel(): Promise<Model> {
  const file = await readFile(new URL('./lexicon.json', import.meta.url), 'utf8');
  const groups: { weight: number; words: string }[] = JSON.parse(file);
  const weights = new Map(
    groups.flatMap(({ weight, words }) => words.split(' ').map((word) => [word, weight] as const)),
  );

  /** A negation or an emphasis applies to the next word of its clause that has a weight. */
  function scoreClause(clause: string): number {
    let total = 0;
    let factor = 1;
    for (const word of clause.match(/[\p{L}'’]+/gu) ?? []) {
      const weight = weights.get(word);
      if (NEGATION.test(word)) factor *= NEGATED;
      else if (EMPHASIS.test(word)) factor *= EMPHASIZED;
      else if (weight) [total, factor] = [total + weight * factor, 1];
    }
    return total;
  }

  function score(text: string): number {
    const clauses = text.toLowerCase().split(/[.,;:!?]|\bbut\b/);
    const total = clauses.reduce((sum, clause) => sum + scoreClause(clause), 0);
    return Number(Math.tanh(total / 4).toFixed(2));
  }

  return { scoreAll: (texts) => texts.map(score) };
}
