import { formatBytes } from '@troupe/shared/bytes/format-bytes';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { ReplicaHost } from './replica-host.js';

/** Resident memory, with the Python process's as it was last measured. */
export function memoryBytesOf({ python }: ReplicaHost): number {
  return process.memoryUsage.rss() + (python?.process?.usage.memoryBytes ?? 0);
}

/** Replacing a replica that is too large from the start would never end, so its start fails. */
export async function refuseIfOverMemory(host: ReplicaHost): Promise<void> {
  const { maxMemoryBytes } = host.spec;
  if (maxMemoryBytes === undefined) return;
  await host.python?.process?.measure();
  const used = memoryBytesOf(host);
  if (used <= maxMemoryBytes) return;
  throw new OperatorError(
    `It uses ${formatBytes(used)} before its first request, ` +
      `which is over its maxMemoryBytes of ${formatBytes(maxMemoryBytes)}. Raise the limit.`,
  );
}
