// NATS cannot tell a dead process from a blocked one. The server cuts off a replica that reads
// nothing while it computes, and then its packets bounce as if it had died. While anyone subscribes
// to `>`, nothing bounces at all. The agent that started the replica knows which it is, and says so.

import type { NatsConnection } from './nats-connection.js';
import type { Subjects } from './nats-subjects.js';

/** Long enough for an idle link to send the two probes that make it ask. */
const REMEMBER_GONE_MS = 60_000;

const VERDICTS = ['alive', 'gone'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** With no witness, the answer is the server's empty bounce. */
export function readVerdict(payload: Uint8Array): Verdict | undefined {
  const text = Buffer.from(payload).toString();
  return VERDICTS.find((verdict) => verdict === text);
}

/** Answers for the processes that this one has started. */
export class Witness {
  /** For each name, a function that stops answering for it. */
  readonly #stops = new Map<string, () => void>();

  constructor(
    private readonly connection: NatsConnection,
    private readonly subjects: Subjects,
  ) {}

  vouch(name: string): () => void {
    const { connection, subjects } = this;
    let verdict: Verdict = 'alive';
    const stop = connection.subscribe(subjects.witness(name), ({ reply = '' }) => {
      if (subjects.isInbox(reply)) connection.publish(reply, undefined, Buffer.from(verdict));
    });
    // An earlier process of the same name must not be reported gone beside this one.
    this.#stops.get(name)?.();
    this.#stops.set(name, stop);
    const forget = (): void => {
      stop();
      if (this.#stops.get(name) === stop) this.#stops.delete(name);
    };
    return () => {
      verdict = 'gone';
      setTimeout(forget, REMEMBER_GONE_MS).unref();
    };
  }
}
