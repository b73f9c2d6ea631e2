import { api, type DeploymentOptions, deployment, type Handle } from 'troupe-serve';

class Inner {
  echo(input: unknown): unknown {
    return input;
  }
}

class Outer {
  constructor(private readonly inner: Handle<Inner>) {}

  echo = api((input: unknown) => this.inner.echo(input));

  /** Fills the handle's queue to `depth`, and gives the microseconds that each call then took. */
  fanOut = api(async (depth: number) => {
    const began = performance.now();
    await Promise.all(Array.from({ length: depth }, (_, index) => this.inner.echo(index)));
    return ((performance.now() - began) * 1000) / depth;
  });
}

export default (options: DeploymentOptions) =>
  deployment(Outer).bind(deployment(Inner, options).bind());
