import { existsSync } from 'node:fs';
import { api, deployment, type Handle } from 'troupe-serve';

/** Holds the event loop until the test opens the gate. */
function blockUntil(gate: string): void {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  while (!existsSync(gate)) Atomics.wait(cell, 0, 0, 5);
}

class Worker {
  quick() {
    return 'quick';
  }

  block(gate: string) {
    blockUntil(gate);
    return 'blocked';
  }

  *tokens(gate: string) {
    yield 'first ';
    yield 'second ';
    blockUntil(gate);
    yield 'last';
  }
}

class Front {
  constructor(private readonly worker: Handle<Worker>) {}

  /** Both calls travel in one frame. */
  pair = api(async function* (this: Front, gate: string) {
    const [quick, blocked] = [this.worker.quick(), this.worker.block(gate)];
    yield `${await quick} `;
    yield await blocked;
  });

  tokens = api((gate: string) => this.worker.tokens(gate));
}

export default deployment(Front).bind(deployment(Worker).bind());
