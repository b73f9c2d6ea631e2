// Plain JavaScript, because it starts in less than half the time, and a test starts it 60 times.
import { api, deployment } from 'troupe-serve';

class Target {
  ping() {}
}

class Prober {
  constructor(target) {
    this.target = target;
  }

  fetch() {
    return new Response('mounted');
  }

  probe = api(async ({ methods }) => {
    const outcomes = await Promise.allSettled(methods.map((method) => this.target[method]()));
    return outcomes.filter(({ status }) => status === 'fulfilled').length;
  });
}

export default deployment(Prober).bind(deployment(Target).bind());
