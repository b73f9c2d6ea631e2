import { setTimeout as sleep } from 'node:timers/promises';
import { api, deployment, job } from 'troupe-serve';
import { JobLoad } from '../job-load.mjs';

const lateness = [];

class Reminded {
  remind = job((at) => void lateness.push(Date.now() - at));

  lateness() {
    return lateness.splice(0);
  }
}

class Jobs {
  #load = new JobLoad((queue, delayMs) => this[queue]({}, { delayMs }));

  constructor(reminded) {
    this.reminded = reminded;
  }

  single = job({ maxQueued: 1e6 }, this.#load.work);
  many = job({ maxQueued: 1e6, maxConcurrent: 32 }, this.#load.work);

  echo = api((input) => input);
  load = api(({ step, ...settings }) => this.#load[step](settings));

  /** How late each of `count` actors' reminders began. They are due 10 ms apart. */
  reminders = api(async ({ count }) => {
    const first = Date.now() + 2000;
    const actor = (key) => this.reminded.$with({ key: `${key}` });
    const times = Array.from({ length: count }, (_, key) => first + 10 * key);
    await Promise.all(times.map((at, key) => actor(key).remind(at, { at })));
    await sleep(times.at(-1) - Date.now());
    const seen = [];
    while (seen.length < count) seen.push(...(await sleep(50, actor('reader').lateness())));
    return seen;
  });
}

export default deployment(Jobs, { requestTimeoutMs: 600_000 }).bind(
  deployment(Reminded, { actor: {} }).bind(),
);
