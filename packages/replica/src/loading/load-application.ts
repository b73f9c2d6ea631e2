import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { markOf } from '@troupe/sdk/marks';
import { OperatorError, toError } from '@troupe/shared/failure';
import { installation } from '@troupe/shared/installation';
import { type Graph, readGraph } from './graph.js';
import { importModule } from './import-module.js';

export async function loadApplication(
  projectFolder: string,
  module: string,
  args: object,
): Promise<Graph> {
  const file = join(projectFolder, module);
  if (!existsSync(file)) throw new OperatorError(`The module ${file} does not exist.`);
  const { default: outer } = await importModule(file);
  // A CommonJS module's own default export is one level further in.
  const exported = (outer as { default?: unknown } | undefined)?.default ?? outer;
  const isBuilder = typeof exported === 'function' && !/^class\b/.test(String(exported));
  const ingress: unknown = isBuilder ? await exported(args) : exported;

  if (markOf(ingress, 'binding')) return readGraph(ingress as object);
  const advice = markOf(ingress, 'deployment')
    ? 'Its default export is a deployment that is not bound: add .bind().'
    : 'End it with: export default deployment(MyClass).bind();';
  throw new OperatorError(`${module} exports no application. ${advice}`);
}

/** An error with the frames that are in the user's own code, which are the ones that help. */
export function describeUserError(thrown: unknown): string {
  const error = toError(thrown);
  if (error instanceof OperatorError) return error.message;
  const ours = [join(installation().root, 'dist'), 'node:', 'node_modules', '<anonymous>)'];
  const lines = (error.stack ?? '').split('\n');
  const frames = lines.filter(
    (line) => /^\s+at /.test(line) && !ours.some((part) => line.includes(part)),
  );
  // Node.js puts the place of a syntax error above the message, and in no frame.
  const heading = lines.findIndex((line) => line.startsWith(error.name));
  const place = error instanceof SyntaxError ? lines.slice(0, Math.max(0, heading)) : [];
  const cause = error.cause === undefined ? [] : [`Caused by ${String(error.cause)}`];
  return [String(error), ...place, ...frames.slice(0, 6), ...cause].filter(Boolean).join('\n');
}
