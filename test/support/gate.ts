import { TemporaryFolder } from './project.js';

/** Holds calls inside a replica for as long as a test needs. The application calls `passGate`. */
export class Gate {
  readonly #folder = new TemporaryFolder();
  readonly path = this.#folder.path('open');

  open(): void {
    this.#folder.write({ open: '' });
  }
}
