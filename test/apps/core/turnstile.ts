import { api, context, deployment } from 'troupe-serve';
import { passGate } from './gate.js';

class Turnstile {
  #inside = 0;
  #mostInside = 0;
  readonly #entered: string[] = [];

  enter = api(async ({ gate }: { gate: string }) => {
    this.#entered.push(context().requestId);
    this.#mostInside = Math.max(this.#mostInside, ++this.#inside);
    context().log.info('entered');
    await passGate(gate);
    await new Promise((resolve) => setTimeout(resolve, 2));
    this.#inside--;
  });

  ledger = api(() => ({ entered: this.#entered, mostInside: this.#mostInside }));
}

const maxQueuedRequests = Number(process.env.QUEUE_LIMIT);
export default deployment(Turnstile, { maxOngoingRequests: 1, maxQueuedRequests }).bind();
