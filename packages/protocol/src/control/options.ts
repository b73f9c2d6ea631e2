export type JsonValue =
  | string
  | number
  | boolean
  | null
  | readonly JsonValue[]
  | { readonly [key: string]: JsonValue | undefined };

/**
 * A value that the agent looks up each time that it starts a replica, so that no release holds it:
 * a variable of the agent's environment or its `--env-file`, or a file on its machine.
 */
export type EnvReference = { readonly fromEnv: string } | { readonly fromFile: string };

export interface AutoscalingOptions {
  /** Default 1. At 0, the first request wakes a replica. */
  minReplicas?: number;
  maxReplicas: number;
  /** The queued and running requests to aim for on each replica. Default: half the cap. */
  targetOngoingRequests?: number;
  /** Demand is averaged over this long. Default 30000. */
  windowMs?: number;
  /** Demand must stay low for this long before replicas stop. Default 300000. */
  downscaleDelayMs?: number;
}

export interface DeploymentOptions {
  /** Unique in the application. Default: the name of the class or function. */
  name?: string;
  /** A fixed count, not together with `autoscaling`. Default 1. */
  replicas?: number;
  autoscaling?: AutoscalingOptions;
  /** Calls that one replica runs at once. Default 32, or twice the largest batch if that is more. */
  maxOngoingRequests?: number;
  /** Calls that wait in each proxy or calling replica. Past it, 503. Default 1024. */
  maxQueuedRequests?: number;
  /** To the first byte, queueing included; then between a stream's chunks. Default 60000. */
  requestTimeoutMs?: number;
  /** Methods that may run again when a replica is lost mid-call; `true` for all. Default `false`. */
  idempotent?: boolean | readonly string[];
  /** Given to `reconfigure()`. A change restarts nothing. */
  userConfig?: JsonValue;
  /** Added to the replica's environment. Text is stored in the release; give secrets by reference. */
  env?: Readonly<Record<string, string | EnvReference>>;
  /** Such as `{ gpu: 0.5 }`, held against an agent's `--resources`. */
  resources?: Readonly<Record<string, number>>;
  /** A replica whose resident memory, with its Python process's, passes this is replaced. */
  maxMemoryBytes?: number;
  /** For import, constructor and `setup()`. Default 600000. */
  startupTimeoutMs?: number;
  /** Default 10000. */
  healthCheckPeriodMs?: number;
  /** Default 30000. Three failed checks in a row replace the replica. */
  healthCheckTimeoutMs?: number;
  /**
   * Time to drain before the kill, `teardown()` included. By default each call may reach its own
   * deadline, a stream gets 10 minutes, and `teardown()` then has 20 s.
   */
  gracefulShutdownTimeoutMs?: number;
  /** An instance per key, with at most `maxPerReplica` (default 3) loaded in a replica. */
  multiplex?: { maxPerReplica?: number };
  /** An instance per key with durable `state`, unloaded after `idleTimeoutMs` (default 300000). */
  actor?: { idleTimeoutMs?: number };
}
