import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { succeed } from '../../test/support/process.js';
import { PYTHON as TESTS_PYTHON } from '../../test/support/python.js';
import { type Application, memoryMiB, using, withContenders } from '../contenders.js';
import { emptySamples, type Findings, interleaved, median, type Settings } from '../figures.js';
import {
  BARE_TENSOR_LOAD,
  digitsLoad,
  openInferenceLoad,
  type Predictions,
} from '../python-loads.js';
import { RAY_PYTHON, whyNoRay } from '../ray.js';
import { measure, warmUp, wrk } from '../wrk.js';
import { ECHO, LOADS, scoreOf } from './peers.js';
import { reportOnPython, type Samples } from './python-report.js';

const MODELS = fileURLToPath(new URL('../apps/python/models.py', import.meta.url));
/** Both sides get Ray's interpreter and packages, where it is installed. */
const PYTHON = existsSync(RAY_PYTHON) ? RAY_PYTHON : TESTS_PYTHON;
/** CPython has little to compile, so Ray needs less than Node.js does. */
const RAY_WARM_UP_SECONDS = 2;

const PYTHON_ECHO: Application = {
  module: 'apps/python/echo.ts',
  env: { TROUPE_PYTHON: PYTHON },
  ray: ['ray_models.py', 'echo'],
};
const DIGITS: Application = {
  module: 'apps/python/digits.ts',
  env: { TROUPE_PYTHON: PYTHON },
  ray: ['ray_models.py', 'digits'],
  probe: { path: '/predict', body: JSON.stringify(Array(64).fill(0)) },
};

/** The same Python classes under Troupe and under Ray Serve. */
export async function comparePython({ rounds, seconds, ray }: Settings): Promise<Findings> {
  const predictions: Predictions = JSON.parse(await succeed(PYTHON, [MODELS]));
  const absence = ray ? whyNoRay() : 'Ray Serve was left out.';
  const samples: Samples = emptySamples();
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    await measureTroupe(seconds, samples);
    if (!absence) await measureRay(seconds, samples);
    await measureDigits('troupe', predictions, seconds, samples);
    if (!absence) await measureDigits('ray', predictions, seconds, samples);
  }
  const checked = `In every round, all ${predictions.digits.length} predictions were the model's own.`;
  return { markdown: [reportOnPython(samples), checked, absence ?? []].flat().join('\n\n') };
}

function measureTroupe(seconds: number, samples: Samples): Promise<void> {
  return withContenders(async (start) => {
    const python = await start('embedded', PYTHON_ECHO);
    // Read before other Node.js processes start, since they would share its pages.
    samples('memory', 'troupe').push(memoryMiB(python.pids()));
    samples('start', 'troupe').push(python.startMs);
    const urls = [python.url, (await start('embedded', ECHO)).url];
    for (const url of urls) await warmUp(url, LOADS.echo);
    for (const row of ['echo', 'latency'] as const) {
      const turns = urls.map((url) => async () => scoreOf(row, await wrk(url, LOADS[row], 1)));
      const [inPython = [], inTypeScript = []] = await interleaved(seconds, turns);
      samples(row, 'troupe').push(median(inPython));
      samples(row, 'typescript').push(median(inTypeScript));
    }
    const tensor = await measure(python.url, await openInferenceLoad(python.url), seconds, 2);
    samples('tensor', 'troupe').push(tensor.perSecond);
  });
}

function measureRay(seconds: number, samples: Samples): Promise<void> {
  return using('ray', PYTHON_ECHO, async ({ url, startMs, pids }) => {
    samples('memory', 'ray').push(memoryMiB(pids()));
    samples('start', 'ray').push(startMs);
    for (const row of ['echo', 'latency'] as const) {
      const measured = await measure(url, LOADS[row], seconds, RAY_WARM_UP_SECONDS);
      samples(row, 'ray').push(scoreOf(row, measured));
    }
    const tensor = await measure(url, BARE_TENSOR_LOAD, seconds, RAY_WARM_UP_SECONDS);
    samples('tensor', 'ray').push(tensor.perSecond);
  });
}

function measureDigits(
  side: 'troupe' | 'ray',
  predictions: Predictions,
  seconds: number,
  samples: Samples,
): Promise<void> {
  return using(side === 'ray' ? side : 'embedded', DIGITS, async ({ url, startMs, pids }) => {
    samples('digitsMemory', side).push(memoryMiB(pids()));
    samples('digitsStart', side).push(startMs);
    const load = await digitsLoad(url, predictions);
    const warmUpSeconds = side === 'ray' ? RAY_WARM_UP_SECONDS : undefined;
    samples('digits', side).push((await measure(url, load, seconds, warmUpSeconds)).perSecond);
  });
}
