import type { Cell } from '@troupe/protocol/codec/table';
import type { ColumnType } from '@troupe/protocol/control/manifest';
import { quote, Refusal } from '../issues.js';
import { type DecimalMark, readInteger, readNumber } from './numbers.js';

// A spreadsheet saves TRUE and FALSE in the language of its menus.
const TRUE_WORDS = 'true t yes y 1 wahr vrai verdadero vero verdadeiro waar sant prawda истина';
const FALSE_WORDS = 'false f no n 0 falsch faux falso onwaar falskt fałsz ложь';
const BOOLEANS = new Map([
  ...TRUE_WORDS.split(' ').map((word) => [word, true] as const),
  ...FALSE_WORDS.split(' ').map((word) => [word, false] as const),
]);

export function readCell(
  cell: string,
  type: ColumnType,
  mark: DecimalMark | undefined,
): Cell | Refusal {
  if (type === 'string') return cell === '' ? null : cell;
  const text = cell.trim();
  if (text === '') return null;
  if (type === 'number') return readNumber(text, mark);
  if (type === 'integer') return readInteger(text, mark);
  return BOOLEANS.get(text.toLowerCase()) ?? new Refusal(`${quote(text)} is not true or false`);
}
