import { NAME_PATTERN, NAME_RULE, normalizeRoutePrefix } from '@troupe/release/spec/names';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { findProject, MODULE_EXTENSION, missingFileProblem } from './find-project.js';
import { DEFAULT_APPLICATION, type Target } from './target.js';

export type { Target };

const CONFIG_EXTENSION = /\.(ya?ml|json)$/i;

export interface TargetFlags {
  name?: string | undefined;
  routePrefix?: string | undefined;
}

async function readTargets(file: string): Promise<Target[]> {
  if (CONFIG_EXTENSION.test(file)) return (await import('./read-config.js')).readConfig(file);
  if (!MODULE_EXTENSION.test(file)) {
    throw new OperatorError(
      `${file} is neither a module (.ts, .js) nor a config file (.yaml, .json). Name one of those.`,
    );
  }
  const project = findProject(file);
  return [{ name: DEFAULT_APPLICATION, routePrefix: '/', ...project, args: {}, overrides: [] }];
}

/** The applications that a module or a config file stands for. It runs none of the user's code. */
export async function loadTargets(file: string, flags: TargetFlags = {}): Promise<Target[]> {
  const { name, routePrefix } = flags;
  if (name !== undefined && !NAME_PATTERN.test(name)) {
    throw new OperatorError(`The application name ${JSON.stringify(name)} ${NAME_RULE}.`);
  }
  const missing = missingFileProblem(file);
  if (missing) throw new OperatorError(`${file} ${missing}`);

  const targets = await readTargets(file);
  if (targets.length > 1 && (name ?? routePrefix) !== undefined) {
    throw new OperatorError(
      `--name and --route-prefix are for one application, and ${file} has ${targets.length}. ` +
        'Set them in the file.',
    );
  }
  return targets.map((target) => ({
    ...target,
    name: name ?? target.name,
    routePrefix: normalizeRoutePrefix(routePrefix ?? target.routePrefix),
  }));
}
