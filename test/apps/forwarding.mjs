import { api, context, deployment } from 'troupe-serve';

const imitation = (fields) => ({
  [Symbol.toStringTag]: 'Response',
  status: 200,
  headers: [],
  body: null,
  ...fields,
});

const ODD_RESULTS = {
  999: () => imitation({ status: 999 }),
  101: () => imitation({ status: 101 }),
  symbol: () => imitation({ headers: [['a', Symbol('b')]] }),
  getter: () =>
    Object.defineProperty(new Response('a'), 'status', {
      get() {
        throw new Error('No status');
      },
    }),
};

class Forwarder {
  odd = api((kind) => ODD_RESULTS[kind]());
  headerNames = api(() => [...context().headers.keys()]);

  async fetch(request) {
    const upstream = request.headers.get('x-upstream');
    if (!upstream) return new Response(request.url);
    const answer = await fetch(upstream + new URL(request.url).pathname, request);
    return new Response(answer.body, answer);
  }
}

export default deployment(Forwarder).bind();
