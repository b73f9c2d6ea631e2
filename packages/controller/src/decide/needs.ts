import type { Release } from '@troupe/protocol/control/application';
import { drainLimitMs } from '@troupe/protocol/control/drain-limit';
import { FEATURES } from '@troupe/protocol/control/features';
import type { Hello } from '@troupe/protocol/control/messages';
import type { Capability } from '@troupe/protocol/version';

/** A capability that a release asks of every member of one role. */
export interface Need {
  capability: Capability;
  role: Hello['type'];
  /** Whether the release is refused where a member lacks it, or only deployed with a warning. */
  required: boolean;
  /** What such a member does, as the rest of a sentence that starts with its name. */
  otherwise: string;
}

/** An agent or a proxy, as far as needs are concerned. */
export interface Provider {
  role: Hello['type'];
  name: string;
  can(capability: Capability): boolean;
}

export const CANARY_NEED: Need = {
  capability: 'canary',
  role: 'proxy',
  required: true,
  otherwise: 'cannot send requests to a canary',
};

/** What a release asks of members, beyond what every version of Troupe can do. */
export function needsOf({ deployments }: Release): Need[] {
  const needs: Need[] = [];
  if (deployments.some((spec) => drainLimitMs(spec) === undefined)) {
    needs.push({
      capability: 'long-drain',
      role: 'agent',
      required: false,
      otherwise: 'gives a replaced replica only 20 s to finish its calls',
    });
  }
  for (const capability of new Set(deployments.flatMap(({ uses }) => uses ?? []))) {
    const { title, roles } = FEATURES[capability];
    const otherwise = `cannot run ${title}`;
    needs.push(...roles.map((role) => ({ capability, role, required: true, otherwise })));
  }
  return needs;
}

/** A sentence for each need that some member does not meet, naming those members. */
export function findUnmetNeeds(
  needs: readonly Need[],
  members: readonly Provider[],
): { refusals: string[]; warnings: string[] } {
  const unmet = { refusals: [] as string[], warnings: [] as string[] };
  for (const { capability, role, required, otherwise } of needs) {
    const lacking = members
      .filter((member) => member.role === role && !member.can(capability))
      .map(({ name }) => name);
    if (lacking.length === 0) continue;
    const sentence = `The Troupe on ${lacking.join(', ')} ${otherwise}. Upgrade it.`;
    unmet[required ? 'refusals' : 'warnings'].push(sentence);
  }
  return unmet;
}
