import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { PythonAnswer } from '@troupe/protocol/agent/messages';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { findProgram } from './find-program.js';
import type { Machine, Search } from './search.js';
import { provideEnvironment } from './uv-environment.js';

/** Best first. */
const LISTS = ['uv.lock', 'requirements.txt'] as const;

interface Found {
  interpreter: string;
  source: string;
}

/** Chooses a replica's interpreter, and installs its packages if need be. It never rejects. */
export async function findPython(machine: Machine, search: Search): Promise<PythonAnswer> {
  try {
    const found =
      named(machine, search) ??
      inProject(search) ??
      (await builtByUv(machine, search)) ??
      onPath(machine, search);
    return { type: 'python', ...found };
  } catch (error) {
    return { type: 'python_missing', cause: messageOf(error) };
  }
}

/** Virtual environments are not shipped, so a release's are in the folder that it was made from. */
function originOf({ source }: Search): string {
  return source.kind === 'folder' ? source.path : source.origin;
}

function named({ node }: Machine, search: Search): Found | undefined {
  const name = search.env.TROUPE_PYTHON;
  if (!name) return undefined;
  const interpreter =
    findProgram(name, search.projectFolder, search.env) ??
    findProgram(name, originOf(search), search.env);
  if (interpreter) return { interpreter, source: 'TROUPE_PYTHON' };
  throw new OperatorError(
    `TROUPE_PYTHON is ${name}, and node ${node} has no such program. ` +
      'Set it to the path of a Python interpreter, or unset it.',
  );
}

function inProject(search: Search): Found | undefined {
  const venv = join(originOf(search), '.venv');
  const interpreter = findProgram('bin/python', venv, search.env);
  if (interpreter) return { interpreter, source: "the project's .venv" };
  if (existsSync(venv))
    search.warn(`${venv} is not used, since its bin/python is missing or leads nowhere.`);
  return undefined;
}

async function builtByUv(machine: Machine, search: Search): Promise<Found | undefined> {
  const { projectFolder, env, warn } = search;
  const has = (name: string): boolean => existsSync(join(projectFolder, name));
  const list = LISTS.find(has);
  if (!list) {
    if (has('pyproject.toml'))
      warn('Nothing is installed from pyproject.toml without a uv.lock. "uv lock" makes one.');
    return undefined;
  }
  const uv = findProgram('uv', projectFolder, env);
  if (!uv) {
    warn(`Nothing is installed from ${list}, since uv is not on the PATH of node ${machine.node}.`);
    return undefined;
  }
  const interpreter = await provideEnvironment(machine, search, uv, list);
  return { interpreter, source: `built by uv from ${list}` };
}

function onPath({ node }: Machine, { projectFolder, env }: Search): Found {
  const interpreter = findProgram('python3', projectFolder, env);
  if (interpreter) return { interpreter, source: 'python3 on PATH' };
  throw new OperatorError(
    `Node ${node} has no python3 on its PATH. Install Python 3.10 or later there, or set ` +
      'TROUPE_PYTHON, or install uv there and give the project a requirements.txt or uv.lock.',
  );
}
