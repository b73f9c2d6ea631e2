import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/index.js';
import {
  auditHotKey,
  type Burst,
  effectOf,
  type HotCall,
  type HotOutcome,
  type Sight,
} from './hot-audit.js';
import { PATIENCE } from './rig.js';
import type { Scene } from './step.js';

const CALLERS = 2;
const BURST_CALLS = 48;
/** Late enough in its burst that the router sends many calls at once by then. */
const STRIKE_AT = 36;
const PAUSE_MS = 200;
const MIX = ['append', 'append', 'append', 'append', 'read', 'throw', 'throw', 'tell'] as const;

/** Callers that keep deep queues on one new key. Each request has Front make a burst of calls. */
export class Crowd {
  readonly key: string;
  readonly #bursts: Burst[] = [];
  readonly #callers: Promise<void>[];
  #count = 0;
  #isStopped = false;

  constructor(private readonly scene: Scene) {
    this.key = `hot${scene.traffic.sent}`;
    this.#callers = Array.from({ length: CALLERS }, async () => {
      while (!this.#isStopped) await this.burst().then(() => sleep(PAUSE_MS));
    });
  }

  get failures(): HotOutcome[] {
    return this.#bursts.flatMap(({ calls }) => calls.filter(({ saw }) => !saw));
  }

  async burst(strike?: HotCall['strike']): Promise<Burst> {
    const { rig, random } = this.scene;
    const submitsAt = random.below(BURST_CALLS);
    const made = Array.from({ length: BURST_CALLS }, (_, at): HotCall => {
      const id = `${this.#count++}`;
      // A replica that wakes then tries to pass on a change that it can no longer commit.
      if (at === STRIKE_AT - 1) return { id, does: 'append' };
      if (at === STRIKE_AT) return { id, does: 'tell', ...(strike && { strike }) };
      return { id, does: at === submitsAt ? 'submit' : random.pick(MIX) };
    });
    const start = performance.now();
    const body = JSON.stringify({ key: this.key, calls: made });
    const headers = { 'content-type': 'application/json' };
    const outcomes = await fetch(`${random.pick(rig.proxies).url}/burst`, {
      method: 'POST',
      headers,
      body,
    })
      .then((response) => response.json() as Promise<HotOutcome[]>)
      .catch(() => []);
    // If Front or the proxy was lost, nothing is known of any call.
    const calls = made.map((call, at) => ({ ...call, status: 502, ...outcomes[at] }));
    const burst = { start, end: performance.now(), calls };
    this.#bursts.push(burst);
    return burst;
  }

  /** Resolves when a burst that began after now has been answered in full. */
  async served(): Promise<void> {
    const since = performance.now();
    const isServed = ({ start, calls }: Burst) => start > since && calls.every(({ saw }) => saw);
    await eventually(() => this.#bursts.some(isServed), PATIENCE);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all(this.#callers);
  }

  async audit(): Promise<string[]> {
    const { rig } = this.scene;
    const submissions = this.#bursts
      .flatMap(({ calls }) => calls)
      .filter(({ does }) => does === 'submit');
    const readOnceJobsHaveRun = async (): Promise<string[] | false> => {
      const log: string[] = await rig.cluster.call('/read', { id: 'log', key: this.key });
      return submissions.every(({ id }) => !log.includes(id) || log.includes(effectOf(id))) && log;
    };
    const log = await eventually(readOnceJobsHaveRun, PATIENCE);
    return auditHotKey(this.#bursts, [...this.#shown('told'), ...this.#shown('watched')], log);
  }

  /** The states that reached another deployment, through a handle call or a watch. */
  #shown(how: 'told' | 'watched'): Sight[] {
    const records = this.scene.rig.executions.filter(({ stage }) => stage === `${how}:${this.key}`);
    const sights = new Set(records.map(({ id }) => id as Sight));
    assert.ok(sights.size > 1, `No change of ${this.key} was ${how}`);
    return [...sights];
  }
}
