import { readFileSync } from 'node:fs';
import { fixture, temporaryProject } from '../../support/index.js';

/** A config file of applications that answer with their version, at `/<name>` unless told. */
export function versioned(
  ...applications: { name: string; version: string; routePrefix?: string; replicas?: number }[]
): string {
  const config = {
    applications: applications.map(({ name, version, routePrefix = `/${name}`, replicas }) => ({
      name,
      routePrefix,
      module: 'app.mjs',
      deployments: [{ name: 'Versioned', env: { VERSION: version }, replicas }],
    })),
  };
  return temporaryProject({
    'app.mjs': readFileSync(fixture('control/versioned.mjs')),
    'troupe.json': JSON.stringify(config),
  }).path('troupe.json');
}
