import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import type { Job, JobCounts, JobStatus } from '@troupe/protocol/jobs/job';
import {
  type Cluster,
  eventually,
  Gate,
  TemporaryFolder,
  temporaryProject,
} from '../support/index.js';

export const NODE_TIMEOUT_MS = 3000;
export const AN_HOUR = { delayMs: 3_600_000 };

export interface JobAppSettings {
  shape: 'front' | 'both' | 'actor' | 'multiplex' | 'function' | 'jobless';
  version?: string;
  /** A field of Front to leave out. */
  without?: string;
  deployments?: Record<string, DeploymentOptions>;
}

export interface JobEvent {
  name: 'began' | 'aborted' | 'returned' | 'evicted';
  pid: number;
  version: string;
  id?: string;
  attempt?: number;
}

/** Deploys apps/job-app.mjs, and follows its jobs without the help of its replicas. */
export class JobProbe {
  readonly #folder = new TemporaryFolder({ events: '' });
  readonly #project = temporaryProject({
    'app.mjs': readFileSync(new URL('apps/job-app.mjs', import.meta.url)),
  });

  constructor(readonly cluster: Cluster) {}

  /** Writes troupe.yaml, and returns its path. */
  configure({ deployments = {}, version = 'one', ...settings }: JobAppSettings): string {
    const application = {
      name: 'app',
      module: './app.mjs',
      args: { events: this.#folder.path('events'), version, ...settings },
      deployments: Object.entries(deployments).map(([name, options]) => ({ name, ...options })),
    };
    this.#project.write({ 'troupe.yaml': JSON.stringify({ applications: [application] }) });
    return this.#project.path('troupe.yaml');
  }

  async deploy(settings: JobAppSettings): Promise<void> {
    await this.cluster.command(['deploy', this.configure(settings)]);
    await this.routed();
  }

  /** Waits until the proxy has the application's routes. */
  async routed(): Promise<void> {
    await eventually(async () =>
      /"app"/.test(await (await this.cluster.fetch('/-/routes')).text()),
    );
  }

  submit(field: string, order: object = {}, options?: object): Promise<Job> {
    return this.cluster.call('/submit', { field, order, options });
  }

  actor(key: string, method: string, ...args: unknown[]): Promise<any> {
    return this.cluster.call('/actor', { key, method, args });
  }

  async read({ id }: Job): Promise<Job> {
    const response = await this.cluster.admin(`/api/jobs/${id}`);
    assert.equal(response.status, 200);
    return (await response.json()) as Job;
  }

  reaches(job: Job, status: JobStatus, timeoutMs?: number): Promise<Job> {
    const check = async (): Promise<Job> => {
      const stored = await this.read(job);
      assert.equal(stored.status, status, JSON.stringify(stored));
      return stored;
    };
    return eventually(check, { what: `a job to be ${status}`, ...(timeoutMs && { timeoutMs }) });
  }

  async result(field: string, job: Job): Promise<any> {
    await this.reaches(job, 'succeeded');
    const response = await this.cluster.fetch(`/${field}/${job.id}/result`);
    assert.equal(response.status, 200);
    return response.json();
  }

  /** How many jobs the store has, of one field or of all. */
  async stored(method?: string): Promise<number> {
    const answer = await this.cluster.admin('/api/jobs');
    const { fields } = (await answer.json()) as { fields: JobCounts[] };
    return fields
      .filter((field) => field.method === (method ?? field.method))
      .flatMap((field) => Object.values(field).filter((value) => typeof value === 'number'))
      .reduce((sum, count) => sum + count, 0);
  }

  events(name: JobEvent['name'], of?: { id: string }): JobEvent[] {
    const lines = readFileSync(this.#folder.path('events'), 'utf8').split('\n').slice(0, -1);
    return lines
      .map((line): JobEvent => JSON.parse(line))
      .filter((event) => event.name === name && (!of || event.id === of.id));
  }

  /** Waits for the `count`th event of that name. */
  seen(name: JobEvent['name'], of?: { id: string }, count = 1): Promise<JobEvent> {
    const what = `${count} × ${name}`;
    return eventually(() => this.events(name, of)[count - 1] ?? false, { what });
  }

  /**
   * Strikes while jobs and reminders are running, queued and scheduled, and insists that each then
   * ends well. `runs` is how often those that were running should have begun by the end.
   */
  async survives(runs: number, strike: (pids: number[]) => Promise<unknown>): Promise<void> {
    const gate = new Gate();
    const key = gate.path;
    const both = (order: object, options?: object): Promise<[Job, Job]> =>
      Promise.all([this.submit('work', order, options), this.actor(key, 'add', order, options)]);
    const running = await both({ gate: gate.path });
    const began = await Promise.all(running.map((job) => this.seen('began', job)));
    const [queued, soon, later] = [
      await both({}),
      await both({}, { delayMs: 1000 }),
      await both({}, AN_HOUR),
    ];
    for (const job of [...queued, ...soon]) assert.equal((await this.read(job)).status, 'queued');

    await strike(began.map(({ pid }) => pid));
    gate.open();
    for (const job of [...running, ...queued, ...soon]) {
      const expected = running.includes(job) ? runs : 1;
      assert.equal((await this.reaches(job, 'succeeded')).attempts, expected);
      assert.equal(this.events('began', job).length, expected);
    }
    for (const job of later) {
      const { status, dueAt } = await this.read(job);
      assert.deepEqual([status, dueAt], ['queued', job.dueAt]);
    }
    const applied = await eventually(() => this.actor(key, 'ids'));
    assert.deepEqual(applied.sort(), [running, queued, soon].map(([, { id }]) => id).sort());
  }
}
