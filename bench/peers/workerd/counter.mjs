// The twin of apps/counter.ts: a Durable Object for each key, whose write is on disk before the reply.
export class Counter {
  constructor({ storage }) {
    this.kv = storage.kv;
    this.state = this.kv.get('state') ?? { count: 0, note: 'x'.repeat(100) };
  }

  async fetch(request) {
    const input = await request.json();
    this.state.count++;
    this.kv.put('state', this.state);
    return Response.json(input);
  }
}

export default {
  fetch: (request, { counters }) =>
    counters.getByName(request.headers.get('x-troupe-key')).fetch(request),
};
