import { createHash } from 'node:crypto';
import { chmodSync, cpSync, symlinkSync } from 'node:fs';
import { temporaryProject } from '../support/index.js';

/** Over the 1 MiB of one stored piece, so that pieces have to be joined again. */
const WEIGHTS = Buffer.alloc(1_200_000, 'weights ');

/** What `/shipped` answers when a release is whole. */
export const SHIPPED = {
  weights: createHash('sha256').update(WEIGHTS).digest('hex'),
  link: 'weights.bin',
  isExecutable: true,
  config: { threshold: 0.5 },
  greeting: 'hello',
};

/** A project that holds app/, as the application `shop` with the deployments Front and Counter. */
export class Project {
  readonly #folder = temporaryProject({ 'weights.bin': WEIGHTS, 'tool.sh': '#!/bin/sh\n' });

  constructor(private readonly replicas = 1) {
    cpSync(new URL('app', import.meta.url), this.#folder.root, { recursive: true });
    chmodSync(this.#folder.path('tool.sh'), 0o755);
    symlinkSync(SHIPPED.link, this.#folder.path('weights.link'));
  }

  /**
   * Edits a shipped file, so that `/plain` answers with this edition, and returns the config file.
   * After `shop`, that file lists the same module again under each of `moreNames`.
   */
  edition(edition: string, ...moreNames: string[]): string {
    const { replicas } = this;
    const module = './app.mjs';
    const deployments = [
      { name: 'Front', replicas, userConfig: SHIPPED.config, env: { GREETING: SHIPPED.greeting } },
      { name: 'Counter', replicas },
    ];
    const applications = [
      { name: 'shop', module, deployments },
      ...moreNames.map((name) => ({ name, module, routePrefix: `/${name}` })),
    ];
    this.#folder.write({ 'edition.txt': edition, 'troupe.yaml': JSON.stringify({ applications }) });
    return this.#folder.path('troupe.yaml');
  }
}
