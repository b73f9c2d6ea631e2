import { constants, existsSync } from 'node:fs';
import { copyFile, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { makeFolderOnce, removeFolder } from '../releases/atomic-folder.js';
import { type EnvironmentPlan, type List, planEnvironment } from './environment-plan.js';
import { runUv, type Uv } from './run-uv.js';
import type { Machine, Search } from './search.js';

const INTERPRETER = 'venv/bin/python';
const SUPPORTED_VERSIONS = '>=3.10';

/** Builds under way in this process, by folder. Many replicas may wait for the same one. */
const builds = new Map<string, Promise<void>>();

/** The interpreter of an environment that has the project's packages. It is built at most once. */
export async function provideEnvironment(
  { releases, reaper, log }: Machine,
  { source, projectFolder, env, onProgress }: Search,
  program: string,
  list: List,
): Promise<string> {
  const plan = await planEnvironment(projectFolder, list, env, releases.stateDir);
  const folder = await releases.reserveForPython(source, `uv-${plan.id}`);
  const interpreter = join(folder, INTERPRETER);
  if (existsSync(interpreter)) return interpreter;

  const progress = `installing Python packages with uv, from ${list}`;
  onProgress(progress);
  if (!builds.has(folder)) {
    log.info(`Preparing a release: ${progress}.`);
    const building = buildAnew(folder, plan, { program, env, reaper });
    builds.set(
      folder,
      building.finally(() => builds.delete(folder)),
    );
  }
  await builds.get(folder);
  return interpreter;
}

async function buildAnew(folder: string, plan: EnvironmentPlan, uv: Uv): Promise<void> {
  // An environment links to the Python that it was made from, which may have been removed since.
  if (existsSync(folder) && !existsSync(join(folder, INTERPRETER))) await removeFolder(folder);
  await makeFolderOnce(folder, (scratch) => build(scratch, plan, uv));
}

/** uv works on a copy, since building a package litters its folder, which others read and watch. */
async function build(folder: string, plan: EnvironmentPlan, uv: Uv): Promise<void> {
  const copy = join(folder, 'inputs');
  const venv = join(folder, 'venv');
  await copyInputs(plan, copy);
  const run = (...args: string[]): Promise<void> => runUv(uv, args, { plan, copy, venv });

  const version = plan.choosesPython || uv.env.UV_PYTHON ? [] : ['--python', SUPPORTED_VERSIONS];
  const alone = plan.texts.has(join(plan.project, 'pyproject.toml')) ? [] : ['--no-project'];
  // Relocatable, because the folder gets its name only when it is whole.
  await run('venv', '--relocatable', ...version, ...alone, venv);
  if (plan.list === 'uv.lock') {
    const check = /^(1|true|yes|on)$/i.test(uv.env.UV_FROZEN ?? '') ? [] : ['--locked'];
    await run('sync', ...check, '--no-dev', '--no-install-project', '--no-editable');
  } else {
    await run('pip', 'install', '--python', join(folder, INTERPRETER), '-r', plan.list);
  }
  await rm(copy, { recursive: true });
}

/** Each file goes to its whole path below `copy`, so that a reference like `../base.txt` holds. */
async function copyInputs({ texts, files, folders }: EnvironmentPlan, copy: string): Promise<void> {
  for (const path of new Set([...folders, ...[...texts.keys(), ...files].map(dirname)])) {
    await mkdir(join(copy, path), { recursive: true });
  }
  // uv searches upwards for settings, and must not find a stranger's above the state folder.
  await writeFile(join(copy, 'uv.toml'), '');
  for (const [path, text] of texts) await writeFile(join(copy, path), text);
  for (const path of files) await copyFile(path, join(copy, path), constants.COPYFILE_FICLONE);
}
