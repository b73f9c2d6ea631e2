// Numbers as spreadsheets write them, in any locale: 1234.5, "1,234.5", 1.234,5, 1 234,5, 1'234.5.
import { quote, Refusal } from '../issues.js';

export type DecimalMark = '.' | ',';

const MAX_NUMBER_CHARACTERS = 400;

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
  const text = cell.replace(/\s/g, ' ').replaceAll('’', "'").replaceAll('−', '-');
  if (!PATTERNS[mark].test(text)) return undefined;
  return mark === '.' ? text.replace(/[, ']/g, '') : text.replace(/[. ']/g, '').replace(',', '.');
}

/**
 * The decimal mark that a file's numbers prove, as 0,5 or 1,234.5 do and 1,234 does not. It is
 * `undefined` where they prove neither, and 'both' where they disagree.
 */
export function provenMark(cells: Iterable<string>): DecimalMark | 'both' | undefined {
  let proven: DecimalMark | undefined;
  for (const cell of cells) {
    if (!/[.,]/.test(cell)) continue;
    const [point, comma] = [spell(cell, '.'), spell(cell, ',')];
    if ((point === undefined) === (comma === undefined)) continue;
    const mark = point === undefined ? ',' : '.';
    if (proven && proven !== mark) return 'both';
    proven = mark;
  }
  return proven;
}

/** `mark` settles the cells that can be read both ways. Without it, they are refused. */
export function readNumber(cell: string, mark: DecimalMark | undefined): number | Refusal {
  if (/^-?\d{1,15}$/.test(cell)) return Number(cell);
  const [point, comma] = [spell(cell, '.'), spell(cell, ',')];
  if (point && comma && point !== comma && !mark) {
    const [whole, fraction] = point.includes('.') ? [comma, point] : [point, comma];
    return new Refusal(
      `${quote(cell)} could be ${whole} or ${fraction}, and no other number in the file settles ` +
        `it. Write it as ${whole} or as ${cell}0`,
    );
  }
  const spelled = mark === ',' ? (comma ?? point) : (point ?? comma);
  if (spelled === undefined) {
    return new Refusal(`${quote(cell)} is not a number. Write digits only, or leave it empty`);
  }
  const number = Number(spelled);
  const losesDigits = /^[+-]?\d+$/.test(spelled) && !Number.isSafeInteger(number);
  if (Number.isFinite(number) && !losesDigits) return number;
  return new Refusal(`${quote(cell)} has more digits than a number can keep`);
}
