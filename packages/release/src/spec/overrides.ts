import type { DeploymentManifest } from '@troupe/protocol/control/manifest';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { type Conflict, findConflicts, findGaps, type PartialOptions } from './conflicts.js';
import { NAME_PATTERN, NAME_RULE } from './names.js';
import { optionsSchema } from './option-schemas.js';
import { findProblems, type Path, valueAt } from './problems.js';
import { offerNames } from './suggest.js';

/** Options for one deployment that take the place of those in the code. */
export interface Override extends PartialOptions {
  name: string;
  /** Where a key of this override was written, such as `troupe.yaml:7`. */
  locate?(path: Path): string;
}

/** These merge key by key. Any other option, `userConfig` too, is replaced whole. */
const MERGED_OPTIONS = ['autoscaling', 'env', 'resources', 'multiplex', 'actor'] as const;

function merge(code: PartialOptions, override: PartialOptions): PartialOptions {
  const given = Object.entries(override).filter(([, value]) => value !== undefined);
  const merged: PartialOptions = { ...code, ...Object.fromEntries(given) };
  for (const key of MERGED_OPTIONS) {
    if (merged[key]) Object.assign(merged, { [key]: { ...code[key], ...override[key] } });
  }
  if (override.replicas !== undefined && !override.autoscaling) delete merged.autoscaling;
  if (override.autoscaling && override.replicas === undefined) delete merged.replicas;
  return merged;
}

function refuse(problems: readonly Conflict[], module: string, override?: Override): void {
  if (problems.length === 0) return;
  const lines = problems.map(({ path, otherPath = path, message }) => {
    const overridden = [path, otherPath].find((at) => valueAt(override, at) !== undefined);
    return `${(overridden && override?.locate?.(overridden)) ?? module}: ${message}`;
  });
  throw new OperatorError(lines.join('\n'));
}

export function refuseUnknownOverrides(
  overrides: readonly Override[],
  names: readonly string[],
  module: string,
): void {
  for (const override of overrides) {
    if (names.includes(override.name)) continue;
    const offer = offerNames(override.name, names, 'deployments');
    const message = `the application has no deployment "${override.name}". ${offer}`;
    refuse([{ path: ['name'], message }], module, override);
  }
}

/**
 * A deployment's options with its override applied. Errors name whichever of the two is at fault.
 */
export function resolveOptions(
  { name, options: code, methods }: DeploymentManifest,
  override: Override | undefined,
  module: string,
): DeploymentOptions {
  if (!NAME_PATTERN.test(name)) {
    const message = `the deployment name ${JSON.stringify(name)} ${NAME_RULE}. Give it a "name".`;
    refuse([{ path: [], message }], module);
  }
  const owner = () => ({ name: `deployment ${name}`, steps: 0 });
  refuse(findProblems(optionsSchema, code, owner), module);
  refuse(findConflicts(name, code), module);

  const { locate: _, ...overriding } = override ?? { name };
  refuse(findProblems(optionsSchema, overriding, owner), module, override);
  const merged = merge(code, overriding);
  refuse([...findConflicts(name, merged), ...findGaps(name, merged, methods)], module, override);
  return merged as DeploymentOptions;
}
