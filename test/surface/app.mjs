// An application that can make Troupe record every one of its metrics.
import { api, batch, deployment, io, job } from 'troupe-serve';

const tensors = io.fields({ x: io.tensor({ type: 'float32' }) });

class Counter {
  state = { count: 0 };

  add() {
    return ++this.state.count;
  }
}

class Front {
  constructor(counter) {
    this.counter = counter;
  }

  count = api(() => this.counter.$with({ key: 'a' }).add());
  batched = api(batch({ maxSize: 2 }, (inputs) => inputs));
  later = api(job((input) => input));
  model = api({ input: tensors, output: tensors }, (input) => input);
  listen = api({ input: io.stream() }, () => {});
  crash = api(() => process.exit(1));
  fail = api(() => {
    throw new Error('on purpose');
  });
}

export default deployment(Front).bind(
  deployment(Counter, { actor: { idleTimeoutMs: 100 } }).bind(),
);
