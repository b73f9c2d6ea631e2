import { readFileSync } from 'node:fs';
import { hideAssignment, type Path } from '@troupe/release/spec/problems';
import { decodeText } from '@troupe/shared/bytes/text';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from 'yaml';
import { explainSyntaxError, NO_BREAK_SPACE, QUOTE_IT } from './syntax-errors.js';

/** A YAML or JSON file's content, and where each part of it was written. */
export class ConfigDocument {
  readonly value: unknown;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(readonly file: string) {
    const text = readText(file).replace(/\r\n?/g, '\n');
    this.#document = parseDocument(text, {
      lineCounter: this.#lines,
      // As YAML, a comment in a JSON file would be read as part of the next key.
      schema: /\.json$/i.test(file) ? 'json' : 'core',
      merge: true,
      prettyErrors: false,
      uniqueKeys: false,
      logLevel: 'error',
    });
    const [flaw] = [...this.#document.errors, ...this.#document.warnings];
    if (flaw) {
      const line = text.split('\n')[this.#lines.linePos(flaw.pos[0]).line - 1] ?? '';
      throw this.#errorAt(flaw.pos[0], explainSyntaxError(flaw, line));
    }
    this.#checkNodes();
    this.#keepTextAsWritten();
    try {
      this.value = this.#document.toJS();
    } catch (error) {
      throw new OperatorError(`${file}: ${messageOf(error)}.`);
    }
  }

  /** The file and line of a key or an item or, if that is absent, of what would hold it. */
  locate(path: Path): string {
    let node: unknown = this.#document.contents;
    let offset = offsetOf(node) ?? 0;
    for (const step of path) {
      if (isAlias(node)) node = node.resolve(this.#document);
      const pair = isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      offset = offsetOf(pair?.key ?? node) ?? offset;
    }
    return this.#place(offset);
  }

  #place(offset: number): string {
    return `${this.file}:${this.#lines.linePos(offset).line}`;
  }

  #errorAt(offset: number | undefined, message: string): OperatorError {
    return new OperatorError(`${this.#place(offset ?? 0)}: ${message}.`);
  }

  #checkNodes(): void {
    visit(this.#document, {
      Alias: (_, alias) => {
        if (alias.resolve(this.#document)) return;
        throw this.#errorAt(
          offsetOf(alias),
          `a value starts with * but names no anchor. ${QUOTE_IT}`,
        );
      },
      Map: (_, map) => {
        const seen = new Map<string, number>();
        for (const { key } of map.items) {
          const offset = offsetOf(key) ?? offsetOf(map) ?? 0;
          if (!isScalar(key)) throw this.#errorAt(offset, `a key is not a plain name. ${QUOTE_IT}`);
          if (/^\u00a0|:\u00a0/.test(String(key))) throw this.#errorAt(offset, NO_BREAK_SPACE);
          const first = seen.get(String(key));
          if (first !== undefined) {
            const { line } = this.#lines.linePos(first);
            const name = hideAssignment(String(key));
            throw this.#errorAt(
              offset,
              `the key "${name}" is repeated from line ${line}. Keep one`,
            );
          }
          seen.set(String(key), offset);
        }
      },
    });
  }

  /** YAML reads `1.10` and `007` as numbers. Where only text can be meant, the text is kept. */
  #keepTextAsWritten(): void {
    const at = (node: unknown, key?: string): unknown => {
      const found = key === undefined ? node : isMap(node) ? node.get(key, true) : undefined;
      return isAlias(found) ? found.resolve(this.#document) : found;
    };
    const itemsOf = (node: unknown): unknown[] => (isSeq(node) ? node.items.map((i) => at(i)) : []);
    const applications = itemsOf(at(this.#document.contents, 'applications'));
    const deployments = applications.flatMap((each) => itemsOf(at(each, 'deployments')));
    const variables = deployments
      .map((each) => at(each, 'env'))
      .flatMap((env) => (isMap(env) ? env.items.map(({ value }) => value) : []));
    const names = [...applications, ...deployments].map((each) => at(each, 'name'));
    for (const node of [...variables, ...names]) {
      if (isScalar(node) && /number|boolean/.test(typeof node.value)) node.value = node.source;
    }
    visit(this.#document, {
      Scalar: (_, node) => {
        if (typeof node.value !== 'number' || !/^[+-]?\d+$/.test(node.source ?? '')) return;
        if (Number.isSafeInteger(node.value)) return;
        throw this.#errorAt(offsetOf(node), `a number would lose some of its digits. ${QUOTE_IT}`);
      },
    });
  }
}

function offsetOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}

function readText(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    throw new OperatorError(`Cannot read ${file}: ${messageOf(error)}.`);
  }
}
