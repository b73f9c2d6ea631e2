import type { ApplicationStatus, ClusterStatus } from '@troupe/protocol/control/status';
import { DEFAULT_APPLICATION } from '../config/target.js';

/** The one that was typed, or the only one, or else `default`. It may not exist. */
export function findApplication(
  { applications }: ClusterStatus,
  typed: string | undefined,
): { name: string; status: ApplicationStatus | undefined } {
  const [only, another] = applications;
  const name = typed ?? (only && !another ? only.name : DEFAULT_APPLICATION);
  return { name, status: applications.find((candidate) => candidate.name === name) };
}
