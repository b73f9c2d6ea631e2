import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

/** How long after a pod has left its Service it is still sent requests, as kube-proxy lags. */
const LAG_MS = 2000;
const PAUSE_MS = 50;
/** The length of each client's calls. The longest outlasts a proxy's drain delay. */
const CALL_MS = [0, 0, 200, 3000, 12_000];

/** Clients of a Service, which never retry. */
export class Clients {
  readonly failures: string[] = [];
  readonly versions = new Set<number>();
  answered = 0;
  #addresses: string[] = [];
  #stopped = false;
  #loops: Promise<void>[] = [];

  constructor(private readonly endpoints: () => Promise<string[]>) {}

  async start(): Promise<void> {
    this.#addresses = await this.endpoints();
    const steps = [() => this.#lookUp(), ...CALL_MS.map((ms) => () => this.#call(ms))];
    this.#loops = steps.map(async (step) => {
      for (; !this.#stopped; await sleep(PAUSE_MS)) {
        await step().catch((error) => this.failures.push(`${error} ${error.cause ?? ''}`));
      }
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.#loops);
  }

  async #lookUp(): Promise<void> {
    const addresses = await this.endpoints();
    await sleep(LAG_MS);
    this.#addresses = addresses;
  }

  async #call(ms: number): Promise<void> {
    const address = this.#addresses[this.answered % this.#addresses.length];
    assert.ok(address, 'The Service has no ready pod.');
    const response = await fetch(`${address}/work`, { method: 'POST', body: JSON.stringify(ms) });
    const text = await response.text();
    assert.equal(response.status, 200, text);
    this.versions.add(JSON.parse(text).version);
    this.answered++;
  }
}
