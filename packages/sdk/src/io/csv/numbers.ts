// Numbers as spreadsheets write them, in any locale: 1234.5, "1,234.5", 1.234,5, 1 234,5, 1'234.5.
import { isInt64, narrowInteger } from '@troupe/protocol/codec/table';
import { quote, Refusal } from '../issues.js';

export type DecimalMark = '.' | ',';

const MAX_NUMBER_CHARACTERS = 400;
/** From here up, a spreadsheet saves a whole number as 1.23457E+11, and the other digits are lost. */
const ABBREVIATED_FROM = 1e11;
/** Most cells are one of these, and need no closer look. */
const PLAIN_INTEGER = /^-?\d{1,15}$/;
const PLAIN_FRACTION = /^-?\d{1,15}\.\d+$/;

function numberPattern(decimal: string, group: string): RegExp {
  const thousands = `[1-9]\\d{0,2}([${group} '])\\d{3}(?:\\1\\d{3})*`;
  const lakhs = `[1-9]\\d?(?:[${group}]\\d\\d)+[${group}]\\d{3}`;
  const whole = `(?:\\d+|${thousands}${group === ',' ? `|${lakhs}` : ''})`;
  return new RegExp(`^[+-]?(?:${whole}(?:[${decimal}]\\d*)?|[${decimal}]\\d+)(?:[eE][+-]?\\d+)?$`);
}

const PATTERNS = { '.': numberPattern('.', ','), ',': numberPattern(',', '.') };

/** The cell in the form that `Number` reads, if it is a number under this decimal mark. */
function spell(cell: string, mark: DecimalMark): string | undefined {
  if (cell.length > MAX_NUMBER_CHARACTERS) return undefined;
  const text = cell
    .replace(/[\s＋-９]/g, (wide) => wide.normalize('NFKC'))
    .replaceAll('’', "'")
    .replaceAll('−', '-')
    // Accounts write a negative number as (5) or 5-.
    .replace(/^\((.+)\)$|^(.+)-$/, '-$1$2');
  if (!PATTERNS[mark].test(text)) return undefined;
  return mark === '.' ? text.replace(/[, ']/g, '') : text.replace(/[. ']/g, '').replace(',', '.');
}

/**
 * The decimal mark that a file's numbers prove, as 0,5 or 1,234.5 do and 1,234 does not. There is
 * none where they disagree, or where they prove neither and the file could be from any locale.
 */
export function decimalMark(cells: Iterable<string>, separator: string): DecimalMark | undefined {
  let proven: DecimalMark | undefined;
  // Locales that write 1.234 for a thousand save with semicolons or tabs.
  let isPlain = separator !== ';' && separator !== '\t';
  for (const cell of cells) {
    if (!/[.,．，]/.test(cell) || (proven === '.' && PLAIN_FRACTION.test(cell))) continue;
    if (cell.includes(',')) isPlain = false;
    const [point, comma] = [spell(cell, '.'), spell(cell, ',')];
    if ((point === undefined) === (comma === undefined)) continue;
    const mark = point === undefined ? ',' : '.';
    if (proven && proven !== mark) return undefined;
    proven = mark;
  }
  return proven ?? (isPlain ? '.' : undefined);
}

/** `mark` settles the cells that can be read both ways. Without it, they are refused. */
export function readNumber(cell: string, mark: DecimalMark | undefined): number | Refusal {
  if (PLAIN_INTEGER.test(cell)) return Number(cell);
  if (mark === '.' && PLAIN_FRACTION.test(cell)) return Number(cell);
  const spelled = spellOneWay(cell, mark);
  if (spelled instanceof Refusal) return spelled;
  const number = Number(spelled);
  const losesDigits = /^[+-]?\d+$/.test(spelled) && !Number.isSafeInteger(number);
  if (Number.isFinite(number) && !losesDigits) return number;
  return new Refusal(`${quote(cell)} has more digits than a number can keep`);
}

/** As `readNumber`, with every digit of 64 bits. pandas writes 3 as 3.0 in a column with gaps. */
export function readInteger(
  cell: string,
  mark: DecimalMark | undefined,
): number | bigint | Refusal {
  if (PLAIN_INTEGER.test(cell)) return Number(cell);
  const spelled = spellOneWay(cell, mark);
  if (spelled instanceof Refusal) return spelled;
  const digits = /^([+-]?\d+)(?:\.0*)?$/.exec(spelled)?.[1];
  if (digits) {
    const whole = BigInt(digits);
    if (isInt64(whole)) return narrowInteger(whole);
    return new Refusal(`${quote(cell)} is too large for int64`);
  }
  const number = Number(spelled);
  if (!/e/i.test(spelled) || !Number.isInteger(number)) {
    return new Refusal(`${quote(cell)} is not a whole number`);
  }
  if (Math.abs(number) < ABBREVIATED_FROM) return number;
  return new Refusal(`${quote(cell)} may have lost digits. Write it in full`);
}

function spellOneWay(cell: string, mark: DecimalMark | undefined): string | Refusal {
  const [point, comma] = [spell(cell, '.'), spell(cell, ',')];
  if (point && comma && point !== comma && !mark) {
    const [whole, fraction] = point.includes('.') ? [comma, point] : [point, comma];
    return new Refusal(
      `${quote(cell)} could be ${whole} or ${fraction}, and no other number in the file settles ` +
        `it. Write it without the mark, or with a fourth decimal`,
    );
  }
  const spelled = mark === ',' ? (comma ?? point) : (point ?? comma);
  return (
    spelled ?? new Refusal(`${quote(cell)} is not a number. Write digits only, or leave it empty`)
  );
}
