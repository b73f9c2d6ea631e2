import { readFileSync } from 'node:fs';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { type Cluster, eventually, temporaryProject } from '../../support/index.js';

/** A config file that runs long-work.mjs, with these options on its ingress. */
export function longWork(options: DeploymentOptions = {}): string {
  const deployments = [{ name: 'Front', ...options }];
  return temporaryProject({
    'app.mjs': readFileSync(new URL('long-work.mjs', import.meta.url)),
    'troupe.yaml': JSON.stringify({
      applications: [{ name: 'default', module: './app.mjs', deployments }],
    }),
  }).path('troupe.yaml');
}

/** Waits for a line of the cluster's log. */
export async function logged(cluster: Cluster, pattern: RegExp): Promise<void> {
  await eventually(() => cluster.logs.some(({ message }) => pattern.test(message)), {
    what: `${pattern} in the log`,
  });
}
