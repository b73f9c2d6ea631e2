import { dirname, resolve } from 'node:path';
import { findConflicts } from '@troupe/release/spec/conflicts';
import { normalizeRoutePrefix } from '@troupe/release/spec/names';
import type { Override } from '@troupe/release/spec/overrides';
import { findProblems, type Path, type Problem, valueAt } from '@troupe/release/spec/problems';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { ConfigDocument } from './config-document.js';
import { type Config, configSchema, ownerIn } from './config-schema.js';
import { findProject, MODULE_EXTENSION, missingFileProblem } from './find-project.js';
import { DEFAULT_APPLICATION, type Target } from './target.js';

const MAX_PROBLEMS_SHOWN = 10;

type Application = Config['applications'][number];

const nameOf = ({ name }: Application): string => name ?? DEFAULT_APPLICATION;
const prefixOf = ({ routePrefix }: Application): string => normalizeRoutePrefix(routePrefix ?? '/');

/** Every application of a config file. If anything in it is wrong, one error lists it all. */
export function readConfig(file: string): Target[] {
  const document = new ConfigDocument(file);
  if (document.value === null) {
    throw new OperatorError(`${file}:1: the file is empty. List your "applications" in it.`);
  }
  dropEmptySections(document.value);
  refuse(document, findProblems(configSchema, document.value, ownerIn(document.value)));

  const { applications } = document.value as Config;
  const configFile = resolve(file);
  const modulePathOf = ({ module }: Application): string =>
    resolve(dirname(configFile), module.replaceAll('\\', '/'));
  refuse(document, [
    ...findRepeats(applications.map(nameOf), ['applications'], 'name', 'application'),
    ...findRepeats(applications.map(prefixOf), ['applications'], 'routePrefix', 'application'),
    ...applications.flatMap((each, index) =>
      checkApplication(each, ['applications', index], modulePathOf(each)),
    ),
  ]);

  return applications.map((application, index) => ({
    name: nameOf(application),
    routePrefix: prefixOf(application),
    ...findProject(modulePathOf(application), configFile),
    args: (application.args ?? {}) as Target['args'],
    overrides: ((application.deployments ?? []) as Override[]).map((override, at) => ({
      ...override,
      locate: (path) => document.locate(['applications', index, 'deployments', at, ...path]),
    })),
    configFile,
  }));
}

/** A section whose every line has been commented out reads as null, and means nothing. */
function dropEmptySections(config: unknown): void {
  const listAt = (value: unknown, key: string): unknown[] => [valueAt(value, [key])].flat();
  const drop = (value: unknown, keys: readonly string[]): void => {
    for (const key of keys) {
      if (valueAt(value, [key]) === null) Reflect.deleteProperty(value as object, key);
    }
  };
  for (const application of listAt(config, 'applications')) {
    drop(application, ['args', 'deployments']);
    for (const override of listAt(application, 'deployments')) drop(override, ['env', 'resources']);
  }
}

function checkApplication(application: Application, at: Path, modulePath: string): Problem[] {
  const overrides = (application.deployments ?? []) as Override[];
  const names = overrides.map(({ name }) => name);
  const problems = [
    ...findRepeats(names, [...at, 'deployments'], 'name', 'deployment'),
    ...overrides.flatMap((override, index) =>
      findConflicts(override.name, override).map(({ path, message }) => ({
        path: [...at, 'deployments', index, ...path],
        message,
      })),
    ),
  ];
  const missing =
    missingFileProblem(modulePath) ??
    (MODULE_EXTENSION.test(modulePath) ? undefined : 'is not a .ts or .js file.');
  if (!missing) return problems;
  return [
    { path: [...at, 'module'], message: `the module ${application.module} ${missing}` },
    ...problems,
  ];
}

function findRepeats(values: readonly string[], list: Path, key: string, kind: string): Problem[] {
  return values.flatMap((value, index) => {
    if (values.indexOf(value) === index) return [];
    const advice = kind === 'deployment' ? 'Merge the two' : `Give each its own "${key}"`;
    const message = `an earlier ${kind} has the same "${key}", "${value}". ${advice}.`;
    return { path: [...list, index, key], message };
  });
}

function refuse(document: ConfigDocument, problems: readonly Problem[]): void {
  if (problems.length === 0) return;
  const lines = problems
    .map(({ path, message }) => ({ place: document.locate(path), message }))
    .sort((a, b) => a.place.localeCompare(b.place, 'en', { numeric: true }))
    .map(({ place, message }) => `${place}: ${message}`);
  const hidden = lines.splice(MAX_PROBLEMS_SHOWN).length;
  throw new OperatorError([...lines, ...(hidden > 0 ? [`And ${hidden} more.`] : [])].join('\n'));
}
