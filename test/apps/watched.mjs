import { api, context, deployment, job, ServeError } from 'troupe-serve';

class Counter {
  state = { count: 0 };

  add() {
    return ++this.state.count;
  }

  addLater = job(() => {
    this.state.count += 100;
  });

  /** Holds the key's turn, with a change that is never committed, until its caller leaves. */
  async *hold() {
    this.state.count = -1;
    yield 'holding';
    await new Promise((resolve) => context().signal.addEventListener('abort', resolve));
  }

  refuse() {
    this.state.count = -1;
    throw new ServeError(409, 'No.');
  }

  forget() {
    this.state = undefined;
  }
}

class Front {
  #open = 0;

  constructor(counter) {
    this.counter = counter;
  }

  call = api(({ key, method }) => this.counter.$with({ key })[method]());
  open = api(() => this.#open);

  watch = api(async function* ({ key }) {
    this.#open++;
    try {
      for await (const state of this.counter.$with({ key, timeoutMs: 1 }).$watch()) {
        yield { count: state?.count ?? null };
      }
    } finally {
      this.#open--;
    }
  });
}

export default deployment(Front, { requestTimeoutMs: 120_000 }).bind(
  deployment(Counter, { actor: {}, maxOngoingRequests: 1 }).bind(),
);
