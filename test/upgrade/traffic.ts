import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ClusterClient } from '../support/cluster-client.js';
import { defer, eventually, expectError, type TroupeProcess } from '../support/index.js';
import { versionOf } from './served-by.js';

const PAUSE_MS = 150;
/** Enough that every replica of the actor gets some. Odd, so that each meets both proxies. */
const KEY_COUNT = 15;
const BURST = 8;
const STREAM = { count: 8, text: '0 1 2 3 4 5 6 7 ' };

/** One proxy, as the load balancer sees it. */
class Backend extends ClusterClient {
  readonly adminUrl = '';
  readonly token = undefined;
  ongoing = 0;

  constructor(readonly url: string) {
    super();
  }
}

/** A load balancer, and a client for each kind of call. No client ever tries a call again. */
export class Traffic {
  /** Facts such as `old calls new` and `edition 2`, from the replies since it was last cleared. */
  readonly seen = new Set<string>();
  readonly #backends: Backend[] = [];
  readonly #failures: string[] = [];
  readonly #counts = new Map<string, number>();
  readonly #answered = new Map<string, number>();
  readonly #clients: Promise<void>[] = [];
  #stopped = false;

  readonly #calls: Record<string, (proxy: Backend, key: string) => Promise<unknown>> = {
    plain: async (proxy) => {
      const { troupe, edition } = await proxy.call('/plain');
      this.seen.add(`${versionOf(troupe)} answers`).add(`edition ${edition}`);
    },
    handle: async (proxy, key) => {
      const { troupe, callee } = await proxy.call('/echo', { key });
      this.seen.add(`${versionOf(troupe)} calls ${versionOf(callee)}`);
    },
    error: async (proxy, key) => {
      const { details } = await expectError(proxy.post('/refuse', { key }), 409, 'refused');
      assert.deepEqual(details, { count: 1 });
    },
    stream: async (proxy, key) => {
      assert.equal(await proxy.call('/numbers', { key, count: STREAM.count }), STREAM.text);
    },
    actor: async (proxy, key) => {
      const { count, troupe } = await proxy.call('/add', { key });
      const expected = (this.#counts.get(key) ?? 0) + 1;
      this.#counts.set(key, count);
      assert.equal(count, expected, `The count of ${key} is ${count}, and not ${expected}`);
      this.seen.add(`${versionOf(troupe)} counts`);
    },
    // Deep enough that this release sends calls ahead, and commits them together.
    hot: async (proxy) => {
      const before = (this.#answered.get('hot') ?? 0) * BURST;
      const expected = Array.from({ length: BURST }, (_, at) => before + at + 1);
      const replies = await Promise.all(expected.map(() => proxy.call('/add', { key: 'hot' })));
      assert.deepEqual(new Set(replies.map(({ count }) => count)), new Set(expected));
    },
  };

  start(): void {
    this.#clients.push(...Object.keys(this.#calls).map((kind) => this.#keepCalling(kind)));
    defer(() => this.#stop());
  }

  /** Sends calls to a proxy from when its health check passes. */
  async add(proxy: TroupeProcess): Promise<void> {
    await proxy.until(async () => (await fetch(`${proxy.url}/-/healthz`)).ok);
    this.#backends.push(new Backend(proxy.url));
  }

  async remove(proxy: TroupeProcess): Promise<void> {
    const index = this.#backends.findIndex(({ url }) => url === proxy.url);
    const [backend] = this.#backends.splice(index, 1);
    await eventually(() => backend!.ongoing === 0);
  }

  /** Waits until replies have shown all of these facts, and insists that no call has failed. */
  async shows(...facts: string[]): Promise<void> {
    const missing = () => facts.filter((fact) => !this.seen.has(fact));
    await eventually(() => this.#failures.length > 0 || assert.deepEqual(missing(), []));
    assert.deepEqual(this.#failures, []);
  }

  /** Waits until each kind of call has been answered through each proxy once more. */
  async flows(): Promise<void> {
    const enough = [...Object.keys(this.#calls)].map(
      (kind) => [kind, (this.#answered.get(kind) ?? 0) + this.#backends.length] as const,
    );
    const hasFlowed = () => enough.every(([kind, count]) => this.#answered.get(kind)! >= count);
    await eventually(() => this.#failures.length > 0 || hasFlowed());
    assert.deepEqual(this.#failures, []);
  }

  /** Stops, and checks that each stored count is the number of additions that were answered. */
  async finish(): Promise<void> {
    await this.#stop();
    assert.deepEqual(this.#failures, []);
    let total = 0;
    for (const key of this.#counts.keys()) {
      total += (await this.#backends[0]!.call('/read', { key })).count;
    }
    assert.equal(total, this.#answered.get('actor'));
  }

  async #stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.#clients);
  }

  async #keepCalling(kind: string): Promise<void> {
    for (let turn = 0; !this.#stopped; turn++) {
      const backend = this.#backends[turn % this.#backends.length]!;
      backend.ongoing++;
      try {
        await this.#calls[kind]!(backend, `${kind}-${turn % KEY_COUNT}`);
        this.#answered.set(kind, (this.#answered.get(kind) ?? 0) + 1);
      } catch (error) {
        this.#failures.push(`${kind}: ${error} ${(error as Error).cause ?? ''}`);
      }
      backend.ongoing--;
      await sleep(PAUSE_MS);
    }
  }
}
