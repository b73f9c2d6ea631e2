import type { JobFields } from '../jobs/settings.js';
import type { Canary } from './canary.js';
import type { Feature } from './features.js';
import type { Surface } from './manifest.js';
import type { AutoscalingOptions, EnvReference, JsonValue } from './options.js';

export type Autoscaling = Required<AutoscalingOptions>;

/** How many replicas: a fixed number, or bounds for the autoscaler. */
export type Count = number | Autoscaling;

/** A deployment's options, validated, with overrides and defaults applied. */
export interface DeploymentSpec {
  name: string;
  /**
   * A hash of all that a running replica cannot change, to which `troupe restart` adds a suffix.
   * Another revision means new replicas.
   */
  revision: string;
  dependencies: string[];
  /** The longest chain of handles from the ingress, which has 0. Lower depths drain first. */
  depth: number;
  count: Count;
  maxOngoingRequests: number;
  maxQueuedRequests: number;
  requestTimeoutMs: number;
  idempotent: boolean | readonly string[];
  userConfig?: JsonValue;
  env: Record<string, string | EnvReference>;
  resources: Record<string, number>;
  startupTimeoutMs: number;
  healthCheckPeriodMs: number;
  healthCheckTimeoutMs: number;
  gracefulShutdownTimeoutMs: number;
  maxMemoryBytes?: number;
  multiplex?: { maxPerReplica: number };
  actor?: { idleTimeoutMs: number };
  /** Its job fields, if it has any. */
  jobs?: JobFields;
  /** Absent when there are none, so that the first release can still read the record. */
  uses?: Feature[];
}

/** Where an agent finds the project's files. */
export type Source =
  /** In place, for `troupe run`. `stamp` changes when a watched file does. */
  | { kind: 'folder'; path: string; stamp: string }
  /** In the store. `origin` is where it was taken, whose packages an agent there can borrow. */
  | { kind: 'snapshot'; hash: string; origin: string };

/** The code that a replica loads. */
export interface Build {
  /**
   * A hash of the other fields, to which a canary of the same code adds a suffix. Replicas call
   * replicas of their own build.
   */
  id: string;
  source: Source;
  /** Relative to the project folder, with forward slashes. */
  module: string;
  args: Record<string, JsonValue>;
}

/** One immutable version of an application: its code and its settings. */
export interface Release {
  /** A hash of the other fields. */
  id: string;
  routePrefix: string;
  build: Build;
  ingress: string;
  surface: Surface;
  deployments: DeploymentSpec[];
}

/** A count set by `troupe scale`. It holds for as long as releases keep asking for `replaces`. */
export interface Scale {
  count: Count;
  replaces: Count;
}

/** Where a release came from. It is no part of the release, whose id it does not change. */
export interface Provenance {
  commit?: string;
  /** Tracked files differed from the commit. */
  dirty?: boolean;
  message?: string;
}

export const MAX_MESSAGE_LENGTH = 500;

/** The desired state of one application, as the store keeps it. */
export interface ApplicationRecord {
  name: string;
  /** Rises with each change, so that the newer of two copies is known. */
  version: number;
  /** The release that takes traffic. */
  current?: Release;
  /** The release being rolled out. */
  next?: Release;
  /** While it is being promoted, its release is `next` as well. */
  canary?: Canary;
  /** The last rollout, if it failed. */
  failed?: { release: Release; deployment: string; message: string };
  /** Releases that served before `current`, newest first. */
  history: Release[];
  scales: Record<string, Scale>;
  /** By release id. `time` is when it was deployed. The first release of Troupe wrote none. */
  notes?: Record<string, Provenance & { time: number }>;
  /** The id of the last release that `controller --initial` gave. */
  initial?: string;
  /** A record stays as `deleted`, because a missing one never means "delete". */
  removal?: 'deleting' | 'purging' | 'deleted';
}

/** The releases that have replicas, or are about to. The serving one comes first. */
export function wantedReleases({ current, next, canary }: ApplicationRecord): Release[] {
  return [current, next ?? canary?.release].filter((release) => release !== undefined);
}
