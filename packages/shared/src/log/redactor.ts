/** Shorter values, such as `1` or `true`, are settings. Hiding them would shred every line. */
const MIN_SECRET_LENGTH = 6;
const MAX_DEPTH = 16;
const HIDDEN = '[redacted]';

/** Hides secrets, in the spellings that programs print them in. */
export class Redactor {
  /** Longest first, so that a secret which contains another is hidden whole. */
  readonly #spellings: string[];

  constructor(secrets: readonly string[]) {
    const spellings = secrets
      .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
      .flatMap(spellingsOf)
      .filter((spelling) => spelling.length >= MIN_SECRET_LENGTH);
    this.#spellings = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.#spellings.reduce((rest, spelling) => rest.replaceAll(spelling, HIDDEN), text);
  }

  /** For a text whose end was cut off, perhaps in the middle of a secret. */
  cutText(text: string): string {
    const hidden = this.text(text);
    return hidden.slice(0, Math.max(0, hidden.length - (this.#spellings[0]?.length ?? 0)));
  }

  /** Works on parsed JSON, whose structure a secret such as `","id` therefore cannot break. */
  value(value: unknown, depth = 0): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number') return this.#spellings.includes(`${value}`) ? HIDDEN : value;
    if (typeof value !== 'object' || value === null) return value;
    if (depth >= MAX_DEPTH) return '[too deep]';
    if (Array.isArray(value)) return value.map((item) => this.value(item, depth + 1));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.text(key), this.value(item, depth + 1)]),
    );
  }
}

export function redact(text: string, secrets: readonly string[]): string {
  return new Redactor(secrets).text(text);
}

function spellingsOf(secret: string): string[] {
  // Output is read a line at a time, so a key in PEM form never shows up in one piece.
  const lines = secret.split(/[\r\n]+/).map((line) => line.trim());
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const printed = [secret, ...lines].flatMap((text) => {
    const inspected = text.replaceAll('\\', '\\\\');
    // Escaped twice: a request's JSON body, as a field of a JSON log line.
    const inJson = [escaped(text), escaped(escaped(text))];
    return [text, ...inJson, inspected, inspected.replaceAll("'", "\\'")];
  });
  return [...printed, encodeURIComponent(secret.toWellFormed())];
}
