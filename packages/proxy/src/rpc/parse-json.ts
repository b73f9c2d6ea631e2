import { isUtf8 } from 'node:buffer';
import { MAX_NESTING } from '@troupe/protocol/call/query';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Allowance } from './allowance.js';
import { invalidInput } from './input-checks.js';

const [QUOTE, BACKSLASH, COMMA, COLON, SPACE] = Buffer.from('"\\,: ');
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');
const [UPPER_N, LOWER_Y, FULL_STOP] = Buffer.from('Ny.');
const SAFE_DIGITS = 15;
const INEXACT_LITERAL = /^(-?[1-9]\d{15,}|NaN|-?Infinity)$/;

/**
 * Parses JSON once its size and depth are checked. With `exact`, it gives as strings what
 * `JSON.parse` would round or refuse: integers of over 15 digits, and Python's `NaN` and `Infinity`.
 */
export function parseJson(
  bytes: Buffer,
  allowance: Allowance,
  subject: string,
  { exact }: { exact: boolean },
): unknown {
  if (!isUtf8(bytes)) throw invalidInput(`${subject} is not UTF-8 text, so it cannot be JSON.`);
  const pieces: string[] = [];
  let copied = bytes.toString('utf8', 0, 3) === '\ufeff' ? 3 : 0;
  let depth = 0;
  for (let at = copied; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) {
      allowance.spendValues(1);
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      allowance.spendValues(1);
      if (++depth > MAX_NESTING)
        throw invalidInput(`${subject} is nested over ${MAX_NESTING} deep.`);
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
    else if (exact && !endsLiteral(byte)) {
      const start = at;
      while (at + 1 < bytes.length && !endsLiteral(bytes[at + 1] as number)) at++;
      const literal = inexactLiteral(bytes, start, at + 1);
      if (!literal) continue;
      allowance.spendValues(1);
      pieces.push(`${bytes.toString('utf8', copied, start)}"${literal}"`);
      copied = at + 1;
    }
  }
  pieces.push(bytes.toString('utf8', copied));
  try {
    return JSON.parse(pieces.join(''));
  } catch (error) {
    throw invalidInput(`${subject} is not valid JSON: ${messageOf(error)}`);
  }
}

function endsLiteral(byte: number): boolean {
  if (byte <= (SPACE as number) || byte === COMMA || byte === COLON) return true;
  return byte === CLOSE_LIST || byte === CLOSE_OBJECT;
}

/** Rules out the usual float or small integer without making a string of it. */
function inexactLiteral(bytes: Buffer, start: number, end: number): string | undefined {
  const last = bytes[end - 1];
  if (end - start <= SAFE_DIGITS && last !== UPPER_N && last !== LOWER_Y) return undefined;
  for (let at = start; at < end; at++) if (bytes[at] === FULL_STOP) return undefined;
  return INEXACT_LITERAL.exec(bytes.toString('latin1', start, end))?.[0];
}
