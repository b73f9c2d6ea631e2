import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { redactUrls } from '@troupe/shared/log/logger';
import { Redactor } from '@troupe/shared/log/redactor';
import type { Reaper } from '../reaper.js';
import { CREDENTIAL, type EnvironmentPlan } from './environment-plan.js';

const TIMEOUT_MS = 15 * 60_000;
const KEPT_CHARACTERS = 64 * 1024;
/** uv begins with what failed. The output of a package's own build follows, and ends with why. */
const FIRST_LINES = 6;
const LAST_LINES = 14;
/** The cluster's settings, and those that would turn uv to another project or environment. */
const WITHHELD =
  /^(TROUPE_(?!FAMILY$).*|VIRTUAL_ENV|UV_(PROJECT|WORKING_DIR(ECTORY)?|SYSTEM_PYTHON))$/;

export interface Uv {
  program: string;
  env: NodeJS.ProcessEnv;
  reaper: Reaper;
}

interface Job {
  plan: EnvironmentPlan;
  /** The folder below which the plan's files have been copied. */
  copy: string;
  venv: string;
}

/** Runs one command of uv. Neither it nor what it starts outlives the time limit or the agent. */
export async function runUv({ program, env, reaper }: Uv, args: string[], job: Job): Promise<void> {
  const passed = Object.fromEntries(Object.entries(env).filter(([name]) => !WITHHELD.test(name)));
  const family = reaper.newFamily({ ...passed, UV_PROJECT_ENVIRONMENT: job.venv });
  const child = spawn(program, ['--color=never', '--no-progress', ...args], {
    cwd: join(job.copy, job.plan.project),
    // Wrapped lines could cut a password in two, and so hide it from the redactor.
    env: { ...family.env, UV_NO_WRAP: '1' },
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  family.adopt(child);
  let output = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    output += text;
    if (output.length < 2 * KEPT_CHARACTERS) return;
    output = output.slice(
      output.indexOf('\n', output.length - KEPT_CHARACTERS) + 1 || output.length,
    );
  });
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    family.kill();
  }, TIMEOUT_MS);
  const [code, signal] = await once(child, 'close').finally(() => clearTimeout(timer));
  if (code === 0) return;

  const ending = signal ? `was killed by ${signal}` : 'failed';
  const how = isLate ? `did not finish in ${TIMEOUT_MS / 60_000} minutes` : ending;
  const cause = excerpt(withoutSecrets(output, job.plan, env).replaceAll(job.copy, ''));
  throw new OperatorError(
    `Cannot install the Python packages of ${job.plan.list}: uv ${how}.\n${cause}`.trim(),
  );
}

/** A requirements file may put `${TOKEN}` anywhere in a URL, and some indexes take it in the query. */
function withoutSecrets(
  output: string,
  { texts }: EnvironmentPlan,
  env: NodeJS.ProcessEnv,
): string {
  const expanded = [...texts.values()].flatMap((text) => text.match(/(?<=\$\{)\w+(?=\})/g) ?? []);
  const names = [...expanded, ...Object.keys(env).filter((name) => CREDENTIAL.test(name))];
  const masked = new Redactor(names.flatMap((name) => env[name] ?? [])).text(output);
  return redactUrls(masked).replace(/(:\/\/[^\s?]{1,2000}\?)[^\s`)]+/g, '$1***');
}

function excerpt(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim());
  const told = lines.slice(
    Math.max(
      0,
      lines.findIndex((line) => /^\s*(error:|×)/.test(line)),
    ),
  );
  const surplus = told.length - FIRST_LINES - LAST_LINES;
  return (surplus > 0 ? told.toSpliced(FIRST_LINES, surplus, '...') : told).join('\n');
}
