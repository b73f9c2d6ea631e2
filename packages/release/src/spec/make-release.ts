import { isReference } from '@troupe/protocol/agent/env-references';
import type { Build, DeploymentSpec, Release, Source } from '@troupe/protocol/control/application';
import { storedDrainLimit } from '@troupe/protocol/control/drain-limit';
import type { Feature } from '@troupe/protocol/control/features';
import type { DeploymentManifest, Manifest } from '@troupe/protocol/control/manifest';
import type { DeploymentOptions, JsonValue } from '@troupe/protocol/control/options';
import type { JobFields, JobOptions } from '@troupe/protocol/jobs/settings';
import { withJobDefaults } from '@troupe/protocol/jobs/settings';
import { shortHash } from '@troupe/shared/bytes/hash';
import { batchWarnings } from './batch-warnings.js';
import { withAutoscalingDefaults } from './count.js';
import { depthsFrom } from './depth.js';
import { envWarnings } from './env-warnings.js';
import { normalizeRoutePrefix } from './names.js';
import { type Override, refuseUnknownOverrides, resolveOptions } from './overrides.js';

export interface ReleaseInput {
  routePrefix: string;
  source: Source;
  module: string;
  args: Record<string, JsonValue>;
  manifest: Manifest;
  overrides: readonly Override[];
  /** Features that every deployment needs, because of how the release's files are laid out. */
  uses?: readonly Feature[] | undefined;
}

const MIN_DEFAULT_ONGOING_REQUESTS = 32;

/** The same files are the same build, from whichever folder they were deployed. */
export function makeBuild(source: Source, module: string, args: Build['args']): Build {
  const files = source.kind === 'snapshot' ? { kind: source.kind, hash: source.hash } : source;
  return { id: shortHash({ source: files, module, args }), source, module, args };
}

function makeSpec(
  { name, dependencies, batches, jobs }: DeploymentManifest,
  options: DeploymentOptions,
  depth: number,
  build: Build,
  uses: Feature[],
): DeploymentSpec {
  const { autoscaling, multiplex, actor, userConfig, maxMemoryBytes } = options;
  // Room for one batch to run while the next one fills.
  const maxOngoingRequests =
    options.maxOngoingRequests ??
    Math.max(MIN_DEFAULT_ONGOING_REQUESTS, ...batches.map(({ maxSize }) => 2 * Math.ceil(maxSize)));
  const needed = Object.entries(options.resources ?? {}).filter(([, amount]) => amount > 0);
  const fixedAtStart = {
    env: { ...options.env },
    resources: Object.fromEntries(needed),
    // So that a limit which no replica can meet fails its deploy.
    ...(maxMemoryBytes !== undefined && { maxMemoryBytes }),
    ...(multiplex && { multiplex: { maxPerReplica: multiplex.maxPerReplica ?? 3 } }),
    ...(actor && { actor: { idleTimeoutMs: actor.idleTimeoutMs ?? 300_000 } }),
  };
  return {
    name,
    revision: shortHash({ build: build.id, ...fixedAtStart }),
    dependencies,
    depth,
    count: autoscaling
      ? withAutoscalingDefaults(autoscaling, maxOngoingRequests)
      : (options.replicas ?? 1),
    maxOngoingRequests,
    maxQueuedRequests: options.maxQueuedRequests ?? 1024,
    requestTimeoutMs: options.requestTimeoutMs ?? 60_000,
    idempotent: options.idempotent ?? false,
    // As it will read back from the store, without its undefined fields.
    ...(userConfig !== undefined && { userConfig: JSON.parse(JSON.stringify(userConfig)) }),
    startupTimeoutMs: options.startupTimeoutMs ?? 600_000,
    healthCheckPeriodMs: options.healthCheckPeriodMs ?? 10_000,
    healthCheckTimeoutMs: options.healthCheckTimeoutMs ?? 30_000,
    gracefulShutdownTimeoutMs: storedDrainLimit(options.gracefulShutdownTimeoutMs),
    ...fixedAtStart,
    ...(jobs && { jobs: jobFields(jobs, actor ? maxOngoingRequests : 1) }),
    ...(uses.length > 0 && { uses }),
  };
}

function featuresUsed(
  release: ReleaseInput,
  deployment: DeploymentManifest,
  { env = {} }: DeploymentOptions,
): Feature[] {
  const uses = new Set([...(release.uses ?? []), ...(deployment.uses ?? [])]);
  if (Object.values(env).some(isReference)) uses.add('env-references');
  // Any deployment of the application may submit a job through a handle, or follow one.
  if (release.manifest.deployments.some(({ jobs }) => jobs)) uses.add('jobs');
  return [...uses].sort();
}

function jobFields(jobs: Record<string, JobOptions>, maxConcurrent: number): JobFields {
  return Object.fromEntries(
    Object.entries(jobs).map(([name, options]) => [name, withJobDefaults(options, maxConcurrent)]),
  );
}

/** Validates an application's options, applies overrides and defaults, and names the result. */
export function makeRelease(input: ReleaseInput): { release: Release; warnings: string[] } {
  const { module, manifest, overrides } = input;
  const { ingress } = manifest;
  const names = manifest.deployments.map(({ name }) => name);
  refuseUnknownOverrides(overrides, names, module);
  const surface = manifest.deployments.find(({ name }) => name === ingress)?.surface;
  if (!surface) throw new Error(`The manifest does not describe its ingress, ${ingress}.`);

  const build = makeBuild(input.source, module, input.args);
  const depths = depthsFrom(ingress, manifest.deployments);
  const deployments = manifest.deployments.map((deployment) => {
    const override = overrides.find(({ name }) => name === deployment.name);
    const options = resolveOptions(deployment, override, module);
    const uses = featuresUsed(input, deployment, options);
    return makeSpec(deployment, options, depths.get(deployment.name) ?? 0, build, uses);
  });

  const routePrefix = normalizeRoutePrefix(input.routePrefix);
  const settings = { routePrefix, ingress, surface, deployments };
  const release = { id: shortHash({ ...settings, build: build.id }), build, ...settings };
  return {
    release,
    warnings: [...batchWarnings(manifest, deployments), ...envWarnings(deployments)],
  };
}
