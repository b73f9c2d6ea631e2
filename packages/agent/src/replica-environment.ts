import type { ReplicaOrder } from '@troupe/protocol/control/messages';

/** These may hold passwords, and user code often prints its environment. */
const WITHHELD = new Set(['TROUPE_TOKEN', 'TROUPE_NATS', 'TROUPE_REDIS']);

export function replicaEnvironment(
  inherited: NodeJS.ProcessEnv,
  { spec, gpus }: ReplicaOrder,
  nodeHasGpus: boolean,
): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(inherited).filter(([name]) => !WITHHELD.has(name)));
  // The controller counts this node's GPUs from 0, whichever of the machine's they are.
  const visible = inherited.CUDA_VISIBLE_DEVICES?.split(',').filter(Boolean);
  const devices = gpus.map((index) => visible?.[index] ?? index).join(',');
  return { ...env, ...(nodeHasGpus && { CUDA_VISIBLE_DEVICES: devices }), ...spec.env };
}
