/** The subjects of one cluster. Every one is under `troupe.<cluster>.`. */
export class Subjects {
  readonly #prefix: string;

  constructor(cluster: string) {
    this.#prefix = `troupe.${cluster}.`;
  }

  get all(): string {
    return `${this.#prefix}>`;
  }

  /** Where the process called `name` takes its packets. */
  inbox(name: string): string {
    return `${this.#prefix}in.${name}`;
  }

  /** Where a listener takes the packets that open channels. */
  listener(address: string): string {
    return `${this.#prefix}at.${address}`;
  }

  /** Where to ask after the process called `name`. */
  witness(name: string): string {
    return `${this.#prefix}for.${name}`;
  }

  isInbox(subject: string): boolean {
    return subject.startsWith(this.inbox(''));
  }

  isWitness(subject: string): boolean {
    return subject.startsWith(this.witness(''));
  }
}

/** The name or address that a subject was made from. */
export function nameIn(subject: string): string {
  return subject.slice(subject.lastIndexOf('.') + 1);
}
