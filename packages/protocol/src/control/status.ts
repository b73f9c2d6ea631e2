import type { LogRecord } from '@troupe/shared/log/record';
import type { JobStatus } from '../jobs/job.js';

export type ApplicationState =
  'DEPLOYING' | 'RUNNING' | 'CANARY' | 'UNHEALTHY' | 'DEPLOY_FAILED' | 'DELETING';
export type DeploymentState =
  'UPDATING' | 'HEALTHY' | 'UNHEALTHY' | 'UPSCALING' | 'DOWNSCALING' | 'DEPLOY_FAILED';
export type ReplicaState = 'PENDING' | 'STARTING' | 'RUNNING' | 'STOPPING';

export interface ReplicaStatus {
  id: string;
  state: ReplicaState;
  /** Empty while the replica is `PENDING`. */
  node: string;
  /** 0 until there is a process. */
  pid: number;
  ongoing: number;
  /** Why it is `PENDING` or `STOPPING`, or what it is busy with while `STARTING`. */
  message: string;
  /** Set on the replicas of a canary. */
  canary?: true;
}

export interface DeploymentStatus {
  name: string;
  status: DeploymentState;
  message: string;
  /** Those of a canary included. */
  targetReplicas: number;
  replicas: ReplicaStatus[];
  /** The deployments that it calls. */
  dependencies: string[];
  autoscaling?: { minReplicas: number; maxReplicas: number };
  /** Over all its job fields, if it has any. About a second old. */
  jobs?: Record<JobStatus | 'scheduled', number>;
}

/** The requests that one side of a canary has finished. `errors` are those that ended in a 5xx. */
export interface SideFigures {
  requests: number;
  errors: number;
  /** Null while there are no requests. */
  p95Ms: number | null;
}

export interface CanaryStatus {
  release: string;
  /** The share of requests that it takes. */
  percent: number;
  /** What it is waiting for. */
  message: string;
  /** Above `percent` while the replicas for a larger share are starting. */
  targetPercent: number;
  /** The shares that the controller steps through. Only under `--auto`. */
  steps?: number[];
  /** Since `percent` last changed, of the requests that either side could have had. */
  figures: { serving: SideFigures; canary: SideFigures };
}

export interface ApplicationStatus {
  name: string;
  routePrefix: string;
  /** The release that takes traffic or, before there is one, the release that is starting. */
  release: string;
  /** The release last asked for. It differs from `release` during a rollout or canary, and if that failed. */
  targetRelease: string;
  /** What `troupe rollback` can return to, newest first. */
  earlierReleases: string[];
  status: ApplicationState;
  message: string;
  ingress: string;
  deployments: DeploymentStatus[];
  /** The state is `CANARY`, or `DEPLOYING` while it first starts and while it is promoted. */
  canary?: CanaryStatus;
}

export type ReleaseRole = 'serving' | 'canary' | 'deploying' | 'failed' | 'earlier';

/** `GET /api/applications/<application>/releases` gives `{ releases }`. What is unknown is null. */
export interface ReleaseSummary {
  id: string;
  role: ReleaseRole;
  /** When it was deployed, as ISO 8601 text. */
  time: string | null;
  commit: string | null;
  /** Tracked files differed from the commit. */
  dirty: boolean;
  message: string | null;
}

/** Something that keeps the cluster, or a part of it, from working just now. */
export interface Problem {
  /** Who has it: `controller`, `node <name>`, a proxy's id, or `<application>/<deployment>`. */
  source: string;
  message: string;
}

/** The answer to `GET /api/status`. The first release gives no `problems`, and tells no version. */
export interface ClusterStatus {
  applications: ApplicationStatus[];
  nodes: { name: string; resources: Record<string, number>; draining: boolean; version?: string }[];
  proxies: { id: string; version?: string }[];
  controller?: { version: string };
  problems?: Problem[];
}

/** The answer to a deploy, a promotion or a rollback. */
export interface RolloutAnswer {
  release: string;
  /** What some member will do less well than the release expects. */
  warnings?: string[];
}

/** Something that the controller did or saw. `GET /api/events` gives `{ events }`, oldest first. */
export interface ClusterEvent {
  time: number;
  kind: 'rollout' | 'scale' | 'crash' | 'replace' | 'node' | 'leader' | 'problem';
  level: 'info' | 'warn' | 'error';
  application?: string;
  deployment?: string;
  message: string;
}

/**
 * The answer to `GET /api/logs?application&deployment&replica&requestId&after&limit`. Pass `cursor`
 * as `after` to get only what has come since.
 */
export interface LogPage {
  records: LogRecord[];
  cursor: string;
}

/** One deployment over one second. Latencies and the batch size are null when nothing finished. */
export interface ActivityPoint {
  time: number;
  requestsPerSecond: number;
  /** A deployment's calls that threw, or an application's requests that ended in a 5xx. */
  errorsPerSecond: number;
  /** An application's requests that ended in a 4xx. */
  clientErrorsPerSecond?: number;
  p50Ms: number | null;
  p99Ms: number | null;
  queued: number;
  ongoing: number;
  batchSize: number | null;
}

/**
 * The answer to `GET /api/activity?application&deployment`: the last five minutes. Without a
 * deployment it is what the application's clients saw, as the proxies counted it.
 */
export interface Activity {
  points: ActivityPoint[];
}

/** One application's last minute. `GET /api/traffic` gives `{ applications }`, without idle ones. */
export interface Traffic {
  application: string;
  requests: number;
  /** Those that ended in a 5xx, whether a replica or the proxy made it. */
  errors: number;
  /** Those that ended in a 4xx. */
  clientErrors: number;
}

/** The answer to `GET /api/actors/<application>/<deployment>/state?key&offset`: some lines of text. */
export interface StatePage {
  lines: string[];
  totalLines: number;
  /** The size of the stored record. */
  bytes: number;
}

/** The body of `POST /api/applications/<application>/deployments/<deployment>/scale`. */
export interface ScaleRequest {
  replicas?: number;
  minReplicas?: number;
  maxReplicas?: number;
}
