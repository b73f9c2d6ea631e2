import { api, context, deployment, type Handle, type ServeError } from 'troupe-serve';
import { passGate } from './gate.js';

/** Remembers, by request id, whether each handler that started has seen its signal. */
class Waiter {
  readonly #aborted = new Map<string, boolean>();

  async wait() {
    const { requestId, signal } = context();
    this.#aborted.set(requestId, false);
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
    this.#aborted.set(requestId, true);
  }

  async outlast(gate: string) {
    const { requestId, signal, log } = context();
    this.#aborted.set(requestId, false);
    await passGate(gate);
    log.info('outlasted', { aborted: signal.aborted });
  }

  ledger() {
    return Object.fromEntries(this.#aborted);
  }
}

class Caller {
  readonly #local = new Waiter();

  constructor(private readonly remote: Handle<Waiter>) {}

  wait = api(() => Promise.all([this.#local.wait(), this.remote.wait()]));
  ledgers = api(async () => [this.#local.ledger(), await this.remote.ledger()]);

  withTimeout = api(() =>
    this.remote
      .$with({ timeoutMs: 500 })
      .wait()
      .catch(({ status, code }: ServeError) => ({ status, code })),
  );

  withSignal = api(async ({ gate }: { gate: string }) => {
    const controller = new AbortController();
    const call = this.remote.$with({ signal: controller.signal }).wait();
    await passGate(gate);
    controller.abort();
    return call.then(
      () => 'fulfilled',
      () => 'rejected',
    );
  });

  detached = api(({ gate }: { gate: string }) =>
    Promise.all([this.#local.wait(), this.remote.$with({ detached: true }).outlast(gate)]),
  );
}

const roomy = { maxOngoingRequests: 1000 };
export default deployment(Caller, roomy).bind(deployment(Waiter, roomy).bind());
