import { api, deployment } from 'troupe-serve';

class Counter {
  state = { count: 0 };

  echo = api((input: unknown) => {
    this.state.count++;
    return input;
  });
}

export default deployment(Counter, { actor: {} }).bind();
