import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { markOf } from '@troupe/sdk/marks';
import { OperatorError } from '@troupe/shared/errors/operator-error';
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
