import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { toJavaScript } from '../support/compile.js';
import {
  type Cluster,
  defer,
  eventually,
  TemporaryFolder,
  temporaryProject,
} from '../support/index.js';

export interface ProbeSettings {
  version?: string;
  front?: DeploymentOptions;
  /** With this, `Front` calls a second deployment. */
  back?: DeploymentOptions;
}

export interface ProbeEvent {
  name: string;
  pid: number;
  version: string;
  gpus?: string;
}

/** A project that holds apps/probe-app.ts, and the files through which a test steers it. */
export class Probe {
  readonly #folder = new TemporaryFolder({ events: '' });
  readonly #project = temporaryProject({
    'app.mjs': toJavaScript(readFileSync(new URL('apps/probe-app.ts', import.meta.url), 'utf8')),
  });

  /** Writes troupe.yaml, and returns its path. */
  configure({ version = 'one', front, back }: ProbeSettings = {}): string {
    const application = {
      name: 'probe',
      module: './app.mjs',
      args: { folder: this.#folder.root, version, composed: back !== undefined },
      deployments: [{ name: 'Front', ...front }, ...(back ? [{ name: 'Back', ...back }] : [])],
    };
    this.#project.write({ 'troupe.yaml': JSON.stringify({ applications: [application] }) });
    return this.#project.path('troupe.yaml');
  }

  /** Deploys, and waits until the cluster's proxy answers. */
  async deploy(cluster: Cluster, settings?: ProbeSettings): Promise<void> {
    await cluster.command(['deploy', this.configure(settings)]);
    await eventually(async () => (await cluster.fetch('/-/healthz')).ok);
  }

  raise(flag: string): void {
    this.#folder.write({ [flag]: '' });
  }

  lower(flag: string): void {
    rmSync(this.#folder.path(flag));
  }

  events(...names: string[]): ProbeEvent[] {
    const lines = readFileSync(this.#folder.path('events'), 'utf8').split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line)).filter(({ name }) => names.includes(name));
  }

  /** Waits for the `count`th event of that name. */
  seen(name: string, count = 1): Promise<ProbeEvent> {
    return eventually(() => this.events(name)[count - 1] ?? false, { what: `${count} × ${name}` });
  }
}

/** Clients that call `/who`, one call after another, until the test ends. */
export class Load {
  readonly replies: { pid: number; version: string; back?: { version: string } }[] = [];
  readonly #failures: string[] = [];
  readonly #clients: Promise<void>[];
  #stopped = false;

  constructor(cluster: Cluster, clients = 3) {
    this.#clients = Array.from({ length: clients }, () => this.#keepCalling(cluster));
    defer(() => {
      this.#stopped = true;
    });
  }

  /** Waits for more replies, then insists that no call so far has failed. */
  async flows(): Promise<void> {
    const enough = this.replies.length + 10;
    await eventually(() => this.replies.length >= enough || this.#failures.length > 0);
    assert.deepEqual(this.#failures, []);
  }

  async finish(): Promise<void> {
    await this.flows();
    this.#stopped = true;
    await Promise.all(this.#clients);
    assert.deepEqual(this.#failures, []);
  }

  async #keepCalling(cluster: Cluster): Promise<void> {
    while (!this.#stopped) {
      try {
        this.replies.push(await cluster.call('/who'));
      } catch (error) {
        this.#failures.push(`${error} ${(error as Error).cause ?? ''}`);
        await sleep(100);
      }
    }
  }
}

export const pidsOf = (replicas: readonly { pid: number }[]): number[] =>
  replicas.map(({ pid }) => pid).sort();
