import { isReference, resolveReference } from '@troupe/protocol/agent/env-references';
import type { DeploymentSpec } from '@troupe/protocol/control/application';
import type { ReplicaOrder } from '@troupe/protocol/control/messages';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';

/** These may hold passwords, and user code often prints its environment. */
const WITHHELD = new Set(['TROUPE_TOKEN', 'TROUPE_NATS', 'TROUPE_REDIS']);

/** The variables of a machine that its replicas get. */
export function inheritedFrom(machine: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(machine).filter(([name]) => !WITHHELD.has(name)));
}

/** The whole environment of a replica, given that of its machine. */
export async function replicaEnvironment(
  inherited: NodeJS.ProcessEnv,
  { spec, gpus }: ReplicaOrder,
  node: { name: string; hasGpus: boolean },
): Promise<NodeJS.ProcessEnv> {
  const env = inheritedFrom(inherited);
  // The controller counts this node's GPUs from 0, whichever of the machine's they are.
  const visible = inherited.CUDA_VISIBLE_DEVICES?.split(',').filter(Boolean);
  const devices = gpus.map((index) => visible?.[index] ?? index).join(',');
  const own = await resolveAll(spec, inherited, node.name);
  return { ...env, ...(node.hasGpus && { CUDA_VISIBLE_DEVICES: devices }), ...own };
}

/** One error names every reference that is missing, so that one more start is enough. */
async function resolveAll(
  { env }: DeploymentSpec,
  variables: NodeJS.ProcessEnv,
  node: string,
): Promise<NodeJS.ProcessEnv> {
  const resolved: [string, string][] = [];
  const problems: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    try {
      resolved.push([name, isReference(value) ? await resolveReference(value, variables) : value]);
    } catch (error) {
      problems.push(`env.${name} has no value on node ${node}. ${messageOf(error)}`);
    }
  }
  if (problems.length > 0) throw new OperatorError(problems.join('\n'));
  return Object.fromEntries(resolved);
}
