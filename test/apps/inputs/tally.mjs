import { api, deployment, io } from 'troupe-serve';

class Tally {
  state = { count: 0 };

  count = api({ input: io.stream() }, async function* (messages) {
    for await (const message of messages) {
      if (message === 'bye') return;
      yield ++this.state.count;
    }
  });

  read = api(() => this.state.count);
}

export default deployment(Tally, { actor: {}, requestTimeoutMs: 3000 }).bind();
