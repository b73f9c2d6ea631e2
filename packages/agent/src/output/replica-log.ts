import type { ReplicaOrder } from '@troupe/protocol/control/messages';
import type { LogRecord } from '@troupe/shared/log/record';
import type { OutputOptions } from './output-reader.js';
import { redact, secretsIn } from './redact.js';

const MAX_MESSAGE_LENGTH = 4000;

/** Where one replica's output goes, and what its agent has to say about it. */
export class ReplicaLog implements OutputOptions {
  readonly fields: OutputOptions['fields'];
  readonly secrets: readonly string[];

  constructor(
    { id: replica, application, spec }: ReplicaOrder,
    node: string,
    readonly onRecord: (record: LogRecord) => void,
  ) {
    this.fields = { application, deployment: spec.name, replica, node };
    this.secrets = secretsIn(spec.env);
  }

  write(level: 'warn' | 'error', text: string): void {
    this.onRecord({ time: Date.now(), level, message: this.forOperators(text), ...this.fields });
  }

  /** Text from the replica, with no secret in it, and short enough for status. */
  forOperators(text: string): string {
    return redact(text, this.secrets).slice(0, MAX_MESSAGE_LENGTH);
  }
}
