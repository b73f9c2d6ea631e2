import { api, context, deployment, ServeError } from 'troupe-serve';

const RESULTS: Record<string, () => unknown> = {
  string: () => 'héllo',
  bytes: () => Uint8Array.of(9, 0, 255, 9).subarray(1, 3),
  blob: () => new Blob(['<svg/>'], { type: 'image/svg+xml' }),
  undefined: () => undefined,
  null: () => null,
  false: () => false,
  collections: () => ({
    floats: Float32Array.of(0.5, 2),
    set: new Set(['a']),
    map: new Map([['k', 1]]),
    big: 2n ** 63n - 1n,
    date: new Date(0),
  }),
  tensor: () => ({ type: 'int32', dims: [2, 2], data: Int32Array.of(1, 2, 3, 4) }),
  response: () => {
    const headers = new Headers([
      ['x-kind', 'made'],
      ['set-cookie', 'a=1'],
      ['set-cookie', 'b=2'],
    ]);
    return new Response('as it is', { status: 201, headers });
  },
  notModified: () => new Response(null, { status: 304, headers: { etag: '"v1"' } }),
  cycle: () => {
    const loop: Record<string, unknown> = {};
    loop.self = loop;
    return loop;
  },
};

async function portray(input: unknown): Promise<unknown> {
  if (input instanceof Uint8Array) return { bytes: [...input] };
  if (input instanceof File) return { file: input.name, text: await input.text() };
  if (input?.constructor !== Object) return input;
  const entries = Object.entries(input as object).map(async ([key, value]) => [
    key,
    await portray(value),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

class Http {
  setup() {}

  call(input: unknown) {
    return { call: input };
  }

  internal() {
    return 'not for clients';
  }

  input = api(async (input: unknown) => ({ input: await portray(input) }));
  echo = api((input: unknown) => input);
  result = api(({ kind }: { kind: string }) => RESULTS[kind]!());

  context = api(() => {
    const { requestId, deadline, headers, rootPath, application, deployment, replicaId } =
      context();
    const remainingMs = deadline - Date.now();
    const tenant = headers.get('x-tenant');
    return { requestId, remainingMs, tenant, rootPath, application, deployment, replicaId };
  });

  refuse = api(({ status, ...options }: { status: number; code?: string; details?: unknown }) => {
    throw new ServeError(status, 'refused', options);
  });

  throwValue = api(({ value }: { value: unknown }) => {
    throw value;
  });

  hang = api(() => new Promise((resolve) => context().signal.addEventListener('abort', resolve)));
}

export default deployment(Http).bind();
