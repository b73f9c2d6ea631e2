// What agents and proxies say to the leading controller, and what it says back. Each instruction
// is a whole snapshot, given when it changes, and given anew on every new link.

import type { LogRecord } from '@troupe/shared/log/record';
import type { Series } from '@troupe/shared/metrics/series';
import type { ApplicationRecord, Build, DeploymentSpec } from './application.js';
import type { StepReport } from './canary.js';
import type { Change } from './changes.js';
import type { Demand, IngressRoute, Route } from './routes.js';

export const CONTROLLER_ADDRESS = 'controller';
export const REPORT_PERIOD_MS = 1000;

/** A replica that should exist on an agent. */
export interface ReplicaOrder {
  id: string;
  application: string;
  build: Build;
  spec: DeploymentSpec;
  /** The id of the release that it serves, which changes when only settings do. */
  release?: string | undefined;
  /** The indexes of the agent's GPUs that it may use. */
  gpus: number[];
  stop: boolean;
}

export type ExitReason = 'crashed' | 'start_failed' | 'unhealthy' | 'stuck' | 'stopped';

export interface ProcessUsage {
  memoryBytes: number;
  cpuSeconds: number;
  eventLoopDelaySeconds: number;
}

export interface ReplicaReport {
  id: string;
  state: 'STARTING' | 'RUNNING' | 'STOPPING' | 'EXITED';
  pid: number;
  /** What it is busy with while starting; once it is going or gone, why. */
  message: string;
  /** Set from the moment that the agent knows the replica is going. */
  exitReason?: ExitReason;
  ongoing: number;
  /** Calls that have arrived and wait for a slot. */
  waiting: number;
  /** A hash of the `userConfig` last given to `reconfigure()`, and the error if that threw. */
  configured?: { hash: string; error?: string };
  usage?: ProcessUsage;
}

export interface Report {
  type: 'report';
  demand: Demand[];
  /** Running totals since the process began, for the series that changed. */
  series: Series[];
  /** From a proxy: records of the requests that it has answered. */
  accessLog?: LogRecord[];
  /** What keeps the member from working now, each a sentence with its cause. Absent means none. */
  faults?: string[];
  /** From a proxy, for each canary that it routes to. */
  steps?: StepReport[];
}

export interface AgentReport extends Report {
  replicas: ReplicaReport[];
  /** The agent is shutting down, and wants its replicas moved. */
  draining: boolean;
  logs: LogRecord[];
}

/** Carries all that a new controller needs to adopt the agent, even with an empty store. */
export interface AgentHello {
  type: 'agent';
  id: string;
  epoch: number;
  /** The version of Troupe that it runs. The first release does not say. */
  version?: string;
  node: string;
  resources: Record<string, number>;
  applications: ApplicationRecord[];
  orders: ReplicaOrder[];
}

export interface ProxyHello {
  type: 'proxy';
  id: string;
  epoch: number;
  /** The version of Troupe that it runs. The first release does not say. */
  version?: string;
  /** The applications that it has routes to. */
  applications: string[];
}

export type Hello = AgentHello | ProxyHello;

export type MemberMessage = Hello | Report | AgentReport | { type: 'goodbye' };

/** The routes that the replicas of one build use for their handles. */
export interface BuildRoute extends Route {
  build: string;
}

export type Instruction =
  | { type: 'ack' }
  | { type: 'ingresses'; ingresses: IngressRoute[] }
  | { type: 'routes'; routes: BuildRoute[] }
  | { type: 'orders'; orders: ReplicaOrder[] }
  | { type: 'applications'; applications: ApplicationRecord[] };

/**
 * An instruction, as its change from the last of its kind on the same link. A link never skips a
 * message, so there can be no gap but a new link, which starts with whole instructions.
 */
export interface InstructionChange {
  type: 'change';
  of: Instruction['type'];
  change: Change;
}

/** A member ignores any controller whose epoch is below the highest that it has seen. */
export type ControllerMessage = (Instruction | InstructionChange) & { epoch: number };
