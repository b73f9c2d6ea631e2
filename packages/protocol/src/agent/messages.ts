// What an agent and its replica say to each other, over the child process's IPC channel.
// After `npm install` under a running agent the two differ in version, so each ignores the kinds
// of message that it does not know, and new fields are optional.

import type { LogLevel } from '@troupe/shared/log/record';
import type { Series } from '@troupe/shared/metrics/series';
import type { DeploymentSpec } from '../control/application.js';
import type { ExitReason, ProcessUsage, ReplicaOrder, ReplicaReport } from '../control/messages.js';
import type { Demand, Route } from '../control/routes.js';
import type { StoreSettings, TransportSettings } from './settings.js';

/** A replica reports at least this often, unless its event loop is blocked. */
export const REPLICA_REPORT_PERIOD_MS = 500;

/** An agent or a replica that names no version is of this one. */
export const FIRST_VERSION = '0.1.0';

/** Sent over IPC and not as arguments or environment, because the settings may hold passwords. */
export interface Launch {
  order: ReplicaOrder;
  projectFolder: string;
  routes: Route[];
  transport: TransportSettings;
  store: StoreSettings;
  logLevel: LogLevel;
  inspect: boolean;
  agentVersion?: string;
  /** The values that its log is cleared of, and so must its jobs' stored errors be. */
  secrets?: string[];
  /** The agent answers `find_python`. An older one would leave the replica waiting. */
  findsPython?: true;
}

/** The answer to `find_python`. `source` is a phrase for the log, such as "python3 on PATH". */
export type PythonAnswer =
  | { type: 'python'; interpreter: string; source: string }
  | { type: 'python_missing'; cause: string };

export type ToReplica =
  /** To a spare process, ahead of its launch: the module that it will be told to load. */
  | { type: 'expect'; file: string }
  | { type: 'launch'; launch: Launch }
  | { type: 'spec'; spec: DeploymentSpec; release?: string | undefined }
  | { type: 'routes'; routes: Route[] }
  | { type: 'drain' }
  /** The drain is out of time: fail what is left and exit, since a kill follows. */
  | { type: 'cut'; cause: string }
  | PythonAnswer;

export interface ReplicaVitals extends Pick<ReplicaReport, 'ongoing' | 'waiting' | 'configured'> {
  type: 'vitals';
  /** How long the calls now in hand may still take. */
  busyForMs: number;
  usage: ProcessUsage;
  demand: Demand[];
  series: Series[];
}

export type FromReplica =
  | ReplicaVitals
  | { type: 'ready'; version?: string }
  /** A draining replica has no calls left, and the time for `teardown()` starts. */
  | { type: 'tearing_down' }
  /** Sent before a call that moves the latest deadline starts, since it may block the loop. */
  | { type: 'busy'; busyForMs: number }
  /** The answer may wait for an install. After `python_missing`, the replica may ask again. */
  | { type: 'find_python' }
  /** The replica is about to exit, and this says why better than its exit code can. */
  | { type: 'exiting'; cause: string }
  /** The replica cannot go on. Unless it exits by itself, the agent drains it. */
  | { type: 'failing'; reason: Exclude<ExitReason, 'stopped'>; message: string };

/** Starts each JSON log record on a replica's standard output, to tell it from other text. */
export const RECORD_MARK = '\x1e';

export function describeVersionMismatch(agentVersion: string, replicaVersion: string): string {
  return (
    `Troupe ${replicaVersion} was installed under a running agent of ${agentVersion}, and new ` +
    'replicas start from it. Restart the agent.'
  );
}
