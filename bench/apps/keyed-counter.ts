import { api, deployment } from 'troupe-serve';

class Counter {
  state = { count: 0, note: 'x'.repeat(100) };
  add = api(() => ++this.state.count);
}

export default deployment(Counter, { actor: {}, replicas: 2 }).bind();
