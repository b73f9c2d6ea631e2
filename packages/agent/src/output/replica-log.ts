import type { ReplicaOrder } from '@troupe/protocol/control/messages';
import type { LogRecord } from '@troupe/shared/log/record';
import { Redactor } from '@troupe/shared/log/redactor';
import { secretsIn } from '../environment/secrets-in.js';
import type { OutputOptions } from './output-reader.js';

const MAX_MESSAGE_LENGTH = 4000;

/** Where one replica's output goes, and what its agent has to say about it. */
export class ReplicaLog implements OutputOptions {
  readonly fields: OutputOptions['fields'];
  redactor: Redactor;
  readonly #secrets: Set<string>;

  constructor(
    { id: replica, application, spec }: ReplicaOrder,
    node: string,
    readonly onRecord: (record: LogRecord) => void,
  ) {
    this.fields = { application, deployment: spec.name, replica, node };
    this.#secrets = new Set(secretsIn(spec.env));
    this.redactor = new Redactor([...this.#secrets]);
  }

  get secrets(): string[] {
    return [...this.#secrets];
  }

  /** Masks these too, from now on. */
  hide(secrets: readonly string[]): void {
    const { size } = this.#secrets;
    for (const secret of secrets) this.#secrets.add(secret);
    if (this.#secrets.size > size) this.redactor = new Redactor([...this.#secrets]);
  }

  write(level: 'warn' | 'error', text: string): void {
    this.onRecord({ time: Date.now(), level, message: this.forOperators(text), ...this.fields });
  }

  /** Text from the replica, with no secret in it, and short enough for status. */
  forOperators(text: string): string {
    return this.redactor.text(text).slice(0, MAX_MESSAGE_LENGTH);
  }
}
