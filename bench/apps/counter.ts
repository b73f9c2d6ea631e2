import { api, deployment } from 'troupe-serve';

class Counter {
  state = { count: 0, note: 'x'.repeat(100) };

  add = api(() => ++this.state.count);

  /** For wrk, which needs every reply to be the same. */
  echo = api((input: unknown) => {
    this.state.count++;
    return input;
  });
}

export default deployment(Counter, { actor: {}, replicas: 2 }).bind();
