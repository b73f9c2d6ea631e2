// Jobs with each kind of result, for the protocols, the page and traces.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, io, job, ServeError } from 'troupe-serve';

async function work({ gate, failures = 0, refuse } = {}, run) {
  run.progress({ percent: 40, note: '<b>busy</b>' });
  while (gate && !existsSync(gate)) await sleep(10, undefined, { signal: context().signal });
  if (refuse) throw new ServeError(422, refuse);
  if (run.attempt <= failures) throw new Error('Not yet.');
  return { attempt: run.attempt };
}

class Worker {
  work = job(work);
}

const tensors = io.fields({ x: io.tensor({ type: 'float32', dims: [-1] }) });

class Studio {
  constructor(worker) {
    this.worker = worker;
  }

  work = api(job({ backoffMs: 0, maxConcurrent: 4 }, work));
  brief = api(job({ retries: 0, timeoutMs: 50 }, work));
  delegate = api((order) => this.worker.work(order));
  echo = api(
    { input: tensors, output: tensors, description: 'Gives it back.' },
    job((input) => input),
  );
  shout = api(
    { input: io.file(), output: io.file({ types: ['text/csv'] }) },
    job(async (file) => new Blob([(await file.text()).toUpperCase()], { type: 'text/csv' })),
  );
}

export default deployment(Studio).bind(deployment(Worker).bind());
