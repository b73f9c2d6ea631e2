import { createHash } from 'node:crypto';

/** The same seed gives the same choices. */
export class Random {
  #draws = 0;

  constructor(private readonly seed: string) {}

  below(limit: number): number {
    const digest = createHash('sha256')
      .update(`${this.seed}/${this.#draws++}`)
      .digest();
    return digest.readUInt32BE() % limit;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]!);
  }
}
