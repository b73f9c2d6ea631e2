import { Say, toQueryMessage } from '@troupe/protocol/call/messages';
import type { WireError } from '@troupe/protocol/call/wire-error';
import { fromWireError } from '@troupe/protocol/call/wire-error';
import { decodeValue, encodeValue } from '@troupe/protocol/codec/codec';
import { deferred } from '@troupe/shared/async/deferred';
import { createLogger } from '@troupe/shared/log/logger';
import { CallServer } from '../src/calls/call-server.js';
import { Scheduler } from '../src/calls/scheduler.js';
import { makeInstances } from '../src/instances/make-instances.js';
import { ReplicaHost } from '../src/process/replica-host.js';

export type Pending = Promise<any> & { chunks: unknown[]; cancel(): void };

const DEFAULTS = {
  name: 'Keyed',
  maxOngoingRequests: 32,
  startupTimeoutMs: 60_000,
  gracefulShutdownTimeoutMs: 20_000,
};

/** A replica's real call path in this process, with the test in the place of a router. */
export async function keyedReplica(type, options, { id = 'one', store = undefined } = {}) {
  const logs = [];
  const scheduler = new Scheduler(
    () => host.spec.maxOngoingRequests,
    (invocation) => server.start(invocation),
  );
  const host = new ReplicaHost({
    launch: { order: { id, application: 'app', spec: { ...DEFAULTS, ...options } } },
    blueprint: { construct: () => new type() },
    scheduler,
    onLoadsChanged() {},
    log: createLogger('info', (line) => logs.push(JSON.parse(line))),
  } as never);
  host.store = async () => store;
  const instances = makeInstances(host);
  const server = new CallServer(host, instances, instances.sample, scheduler, () => {});
  await instances.start();

  const calls = [];
  const send = ([say, callId, , , headers], body) => {
    const call = calls[callId];
    if (say === Say.open) call.headers = headers;
    else if (say === Say.chunk) call.chunks.push(call.headers.length ? body : decodeValue(body));
    else if (say === Say.result) call.resolve(decodeValue(body));
    else if (say === Say.error) call.reject(fromWireError(decodeValue(body) as WireError));
    else call.resolve(call.cancelled ? 'cancelled' : call.chunks);
  };
  const session = server.accept({ send, unsentBytes: 0 } as never);

  function callWithin(timeoutMs: number, key: string, method: string, ...args): Pending {
    const call = { ...deferred(), chunks: [], cancelled: false };
    const callId = calls.push(call) - 1;
    const body = encodeValue(args) as Uint8Array;
    const query = { origin: 'handle', method, requestId: 'test', headers: '', body, key } as const;
    session.message(toQueryMessage(query, callId, timeoutMs, timeoutMs), body);
    const cancel = () => {
      call.cancelled = true;
      session.message([Say.cancel, callId, 'abort'], body);
    };
    return Object.assign(call.promise, { chunks: call.chunks, cancel });
  }

  return {
    host,
    instances,
    logs,
    callWithin,
    call: (key: string, method: string, ...args) => callWithin(30_000, key, method, ...args),
    lastHeaders: () => calls.at(-1).headers,
    metric: async (name: string, outcome?: string) =>
      (await host.recorder.read()).find(
        (series) => series.name === `troupe_${name}` && series.labels.outcome === outcome,
      ).values[0],
  };
}

/** Named places at which the code under test stops until the test lets it go on. */
export class Stops {
  readonly #stops = new Map();

  /** From now on, `pass(name)` waits. */
  hold(name: string): { reached: Promise<void>; open(): void } {
    const [reached, opened] = [deferred(), deferred()];
    this.#stops.set(name, { reached, opened });
    const open = () => {
      this.#stops.delete(name);
      opened.resolve();
    };
    return { reached: reached.promise, open };
  }

  async pass(name: string): Promise<void> {
    const stop = this.#stops.get(name);
    stop?.reached.resolve();
    await stop?.opened.promise;
  }
}
