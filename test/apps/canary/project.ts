import { readFileSync } from 'node:fs';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import type { ApplicationStatus } from '@troupe/protocol/control/status';
import { type Cluster, eventually, temporaryProject } from '../../support/index.js';

export interface Settings {
  version: number;
  broken?: boolean;
  failsOneIn?: number;
  slowMs?: number;
  /** `Front` gets the actor `Counter`. */
  counts?: boolean;
  front?: DeploymentOptions;
  /** With this, `Front` calls `Back`. */
  back?: DeploymentOptions;
}

/** A project that holds app.mjs, as the application `shop`. */
export class CanaryProject {
  readonly folder = temporaryProject({
    'app.mjs': readFileSync(new URL('app.mjs', import.meta.url)),
  });

  /** The arguments of `troupe` that deploy these settings. */
  deploy({ front, back, ...args }: Settings, ...flags: string[]): string[] {
    const application = {
      name: 'shop',
      module: './app.mjs',
      args: { ...args, composed: back !== undefined },
      deployments: [{ name: 'Front', ...front }, ...(back ? [{ name: 'Back', ...back }] : [])],
    };
    this.folder.write({ 'troupe.yaml': JSON.stringify({ applications: [application] }) });
    return ['deploy', this.folder.path('troupe.yaml'), ...flags];
  }
}

export async function shopIn(cluster: Cluster, adminUrl?: string): Promise<ApplicationStatus> {
  return (await cluster.status(adminUrl)).applications[0]!;
}

export function pinnedTo(release: string): { headers: Record<string, string> } {
  return { headers: { 'x-troupe-release': release } };
}

/** Waits until the proxy has heard of the canary, and gives its id. */
export function canaryAnswers(cluster: Cluster): Promise<string> {
  return eventually(async () => {
    const { release } = (await shopIn(cluster)).canary!;
    const answer = await cluster.call('/who', undefined, pinnedTo(release));
    return answer.release === release && release;
  });
}
