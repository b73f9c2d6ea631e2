import { fork } from 'node:child_process';
import { Reaper } from '@troupe/agent/reaper';
import type { Manifest, ManifestAnswer, ManifestQuestion } from '@troupe/protocol/control/manifest';
import { deferred } from '@troupe/shared/async/deferred';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { builtFile } from '@troupe/shared/process/installation';
import { userCodeExecArgv } from '@troupe/shared/process/preload';
import type { Target } from '../config/target.js';

const TIMEOUT_MS = 120_000;
const KEPT_OUTPUT_CHARACTERS = 2000;

/** Loads the application in a process of its own, so that user code never runs in ours. */
export async function readManifest(target: Target): Promise<Manifest> {
  const { projectFolder, module, args, overrides } = target;
  const answered = deferred<ManifestAnswer>();
  // The module's top level may start helpers, as it will in a replica.
  const reaper = new Reaper();
  const family = reaper.newFamily(process.env);
  const child = fork(builtFile('read-manifest.js'), {
    cwd: projectFolder,
    env: family.env,
    execArgv: userCodeExecArgv(),
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    // JSON would quietly turn a Date or NaN among the options into something that passes.
    serialization: 'advanced',
  });
  family.adopt(child);
  let output = '';
  child.stderr?.on('data', (chunk: Buffer) => {
    output = (output + chunk).slice(-KEPT_OUTPUT_CHARACTERS);
  });
  child.on('message', (message: ManifestAnswer) => {
    if ('manifest' in Object(message) || 'error' in Object(message)) answered.resolve(message);
  });
  child.on('error', ({ message }) => answered.resolve({ error: message }));
  child.on('close', (code, signal) => {
    answered.resolve({
      error: `Its process ended with ${signal ?? `code ${code}`}.\n${output}`.trim(),
    });
  });
  const timer = setTimeout(() => {
    const advice = 'Slow work belongs in setup(), not at the top level or in a constructor.';
    answered.resolve({ error: `It was still loading after ${TIMEOUT_MS / 1000} s. ${advice}` });
  }, TIMEOUT_MS);

  const env = Object.fromEntries(overrides.map(({ name, env }) => [name, env]));
  child.send({ projectFolder, module, args, env } satisfies ManifestQuestion, () => {});
  const answer = await answered.promise;
  clearTimeout(timer);
  family.kill();
  reaper.close();
  if ('manifest' in answer) return answer.manifest;
  throw new OperatorError(`Cannot load ${module}. ${answer.error}`);
}
