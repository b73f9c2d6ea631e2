import { resolve } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { readSecretFile } from '@troupe/shared/process/secret-file';
import type { EnvReference } from '../control/options.js';

/** Safe on options that have not been validated yet. */
export function isReference(value: unknown): value is EnvReference {
  const { fromEnv, fromFile } = Object(value);
  return typeof (fromEnv ?? fromFile) === 'string';
}

/** What a reference stands for on this machine. An error names what is missing, and no value. */
export async function resolveReference(
  reference: EnvReference,
  variables: NodeJS.ProcessEnv,
): Promise<string> {
  if ('fromFile' in reference) {
    return (await readSecretFile(resolve(reference.fromFile))).replace(/\r?\n$|\r$/, '');
  }
  const value = variables[reference.fromEnv];
  if (typeof value === 'string') return value;
  throw new OperatorError(
    `The variable ${reference.fromEnv} is not set. Set it for the agent, or in its --env-file.`,
  );
}
