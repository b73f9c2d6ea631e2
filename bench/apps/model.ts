import { api, batch, type DeploymentOptions, deployment } from 'troupe-serve';

/** Holds the event loop and a core, as a real model does. */
function compute(milliseconds: number): void {
  const until = performance.now() + milliseconds;
  while (performance.now() < until);
}

class Model {
  batched = api(
    batch({ maxSize: 32 }, (inputs: unknown[]) => {
      compute(5 + 0.1 * inputs.length);
      return inputs;
    }),
  );

  single = api((input: unknown) => {
    compute(2);
    return input;
  });

  slow = api((input: unknown) => new Promise((resolve) => setTimeout(resolve, 200, input)));
}

export default (options: DeploymentOptions) => deployment(Model, options).bind();
