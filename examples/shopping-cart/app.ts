import { api, context, deployment, job, jobs, ServeError } from 'troupe-serve';
import { z } from 'zod';

/** With the limit on a name's length, this keeps a cart's state well under 1 MiB. */
const MAX_LINES = 100;
const MAX_QUANTITY = 1000;

const Line = z.object({
  item: z.string().trim().min(1).max(200),
  quantity: z.int().min(1).max(MAX_QUANTITY).default(1),
});

interface Contents {
  lines: z.output<typeof Line>[];
  expiresAt?: string;
}

/** One instance for each value of the x-troupe-key header. */
class Cart {
  /** `reminder` is the id of the job that will empty it. */
  state: (Contents & { reminder?: string }) | undefined = { lines: [] };

  constructor(private readonly idleMs: number) {}

  add = api({ input: Line }, async ({ item, quantity }) => {
    // If this call throws, the cancelling and the scheduling are undone along with the state.
    await this.#cancelReminder();
    const { id, dueAt } = await this.expire(undefined, { delayMs: this.idleMs });

    const { lines } = this.#contents;
    const line = lines.find((each) => each.item === item);
    if (line) line.quantity += quantity;
    else lines.push({ item, quantity });
    if (lines.length > MAX_LINES || (line && line.quantity > MAX_QUANTITY)) {
      throw new ServeError(409, `A cart holds up to ${MAX_QUANTITY} each of ${MAX_LINES} items.`);
    }
    this.state = { lines, expiresAt: dueAt, reminder: id };
    return this.#contents;
  });

  view = api(() => this.#contents);

  checkout = api(async () => {
    const { lines } = this.#contents;
    if (lines.length === 0) throw new ServeError(409, 'The cart is empty.');
    await this.#cancelReminder();
    this.state = undefined;
    return { ordered: lines };
  });

  /** Every `add` cancels one of these and nobody reads their results, so they are not kept long. */
  expire = job({ keepMs: 60_000 }, () => {
    const { key, log } = context();
    log.info('A cart expired', { cart: key, items: this.#contents.lines.length });
    this.state = undefined;
  });

  get #contents(): Contents {
    const { reminder: _, ...contents } = this.state ?? { lines: [] };
    return contents;
  }

  async #cancelReminder(): Promise<void> {
    if (!this.state?.reminder) return;
    await jobs.cancel(this.state.reminder).catch((error: unknown) => {
      // A reminder that failed, or that an operator cancelled, is removed after its keepMs.
      if (!(error instanceof ServeError && error.status === 404)) throw error;
    });
  }
}

export default ({ idleSeconds = 1800 }: { idleSeconds?: number } = {}) =>
  deployment(Cart, { actor: {} }).bind(idleSeconds * 1000);
