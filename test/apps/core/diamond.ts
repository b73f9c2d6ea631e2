// Top calls Left and Right, which both call Base. Every deployment takes one call at a time.
import { api, context, deployment, type Handle, RemoteError, ServeError } from 'troupe-serve';
import * as z from 'zod';

class Base {
  constructor(private readonly scale: (value: number) => number) {}

  setup() {}

  async times(value: number) {
    await new Promise((resolve) => setImmediate(resolve));
    return this.scale(value);
  }

  context() {
    const { requestId, deadline, headers, key, deployment } = context();
    return { requestId, deadline, tenant: headers.get('x-tenant'), key, deployment };
  }

  leak() {
    throw Object.assign(new TypeError('password=hunter2'), { code: 'E_DATABASE' });
  }

  refuse() {
    throw new ServeError(402, 'out of credit', { code: 'no_credit', details: { owed: 3 } });
  }

  strict = api({ input: z.number() }, (value) => value);
}

class Side {
  constructor(
    private readonly offset: number,
    private readonly base: Handle<Base>,
  ) {}

  async compute(value: number) {
    return (await this.base.times(value)) + this.offset;
  }

  /** Calls a method of Base by a name that the types would not allow. */
  relay(method: string, argument?: unknown) {
    return (this.base as any)[method](argument);
  }
}

class Top {
  constructor(private readonly parts: { sides: Handle<Side>[]; base: Handle<Base> }) {}

  /** Starts three calls, then awaits them in the order given. */
  diamond = api(async ({ value, order }: { value: number; order: number[] }) => {
    const { sides, base } = this.parts;
    const calls = [...sides.map((side) => side.compute(value)), base.times(value)];
    const results: number[] = [];
    for (const index of order) results[index] = await calls[index]!;
    return results;
  });

  chain = api(async ({ value }: { value: number }) => {
    for (const side of this.parts.sides) value = await side.compute(value);
    return value;
  });

  relay = api(({ method, argument }: { method: string; argument?: unknown }) =>
    this.parts.sides[0]!.relay(method, argument),
  );

  relayInStream = api(async function* (this: Top, { method }: { method: string }) {
    yield 'begun';
    yield await this.parts.sides[0]!.relay(method);
  });

  caught = api(async ({ method }: { method: 'leak' | 'refuse' }) => {
    const error: any = await this.parts.base[method]().catch((thrown) => thrown);
    if (error instanceof ServeError) return { serveError: [error.status, error.code] };
    if (!(error instanceof RemoteError)) return { unexpected: String(error) };
    const { name, message, code, stack } = error.cause;
    return { where: [error.deployment, error.method], cause: { name, message, code }, stack };
  });

  reserved = api(async () => {
    const base: any = await this.parts.base;
    return [base.then, base.toJSON, base[Symbol.iterator]].map((value) => typeof value);
  });
}

const oneAtATime = { maxOngoingRequests: 1 };
const base = deployment(Base, oneAtATime).bind((value) => value * 10);
const left = deployment(Side, { ...oneAtATime, name: 'Left' }).bind(1, base);
const right = deployment(Side, { ...oneAtATime, name: 'Right' }).bind(2, base);
export default deployment(Top, oneAtATime).bind({ sides: [left, right], base });
