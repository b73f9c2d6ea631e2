// Every metric of Troupe's own. Their names and labels are public: add, and never rename.
import type { Definition } from './series.js';

const SECONDS = [
  0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10,
  30, 60,
];
/** Bounds are only ever added at the end, so that the histograms of two releases can be summed. */
const LATENCIES = [...SECONDS, 120, 300, 600, 1800, 3600];
const LONG_SECONDS = [300, 900, 3600, 21_600, 86_400];
const SIZES = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096];

function define(type: Definition['type'], name: string, help: string): Definition {
  return { name: `troupe_${name}`, help, type };
}
const counter = (name: string, help: string): Definition => define('counter', name, help);
const gauge = (name: string, help: string): Definition => define('gauge', name, help);
const histogram = (name: string, help: string, bounds = LATENCIES): Definition => ({
  ...define('histogram', name, help),
  bounds,
});

export const METRICS = {
  requests: counter('deployment_requests_total', 'Calls that replicas finished.'),
  errors: counter('deployment_errors_total', 'Calls that threw or were discarded.'),
  latency: histogram(
    'deployment_processing_latency_seconds',
    'Time that a replica spent on a call.',
  ),
  ongoing: gauge('deployment_ongoing_requests', 'Calls that replicas are running.'),
  queued: gauge('deployment_queued_requests', 'Calls that wait for a replica with room.'),
  targetReplicas: gauge('deployment_target_replicas', 'Replicas that the deployment should have.'),
  replicas: gauge('deployment_replicas', 'Replicas in each state.'),
  restarts: counter('replica_restarts_total', 'Replicas that ended unplanned and were replaced.'),
  memory: gauge('replica_resident_memory_bytes', 'Resident memory of a replica.'),
  cpu: counter('replica_cpu_seconds_total', 'User and system CPU time of a replica.'),
  loopDelay: gauge(
    'replica_event_loop_delay_seconds',
    'How late the event loop of a replica runs.',
  ),
  httpRequests: counter('http_requests_total', 'HTTP requests that proxies answered.'),
  httpDuration: histogram('http_request_duration_seconds', 'Time to the end of an HTTP response.'),
  webSockets: gauge('websockets', 'WebSockets that proxies have open.'),
  grpcRequests: counter('grpc_requests_total', 'gRPC calls that proxies answered.'),
  grpcDuration: histogram('grpc_request_duration_seconds', 'Time to answer a gRPC call.'),
  releaseRequests: counter(
    'release_requests_total',
    'Requests that each side of a canary answered, by any protocol.',
  ),
  releaseDuration: histogram(
    'release_request_duration_seconds',
    'Time to the end of a response, on each side of a canary.',
  ),
  links: gauge('links', 'Open links from proxies and replicas to replicas, by lane.'),
  batchSize: histogram('batch_size', 'Units in each batch.', SIZES),
  batchWait: histogram('batch_wait_seconds', 'Time that a request waited for its batch to start.'),
  keyedInstances: gauge('keyed_instances', 'Instances of a keyed deployment that are loaded.'),
  keyedLoads: counter('keyed_loads_total', 'Attempts to load a keyed instance, by outcome.'),
  keyedEvictions: counter('keyed_evictions_total', 'Keyed instances that were unloaded.'),
  actorCommits: counter('actor_commits_total', 'Attempts to commit actor state, by outcome.'),
  jobs: gauge('jobs', 'Jobs that are queued, scheduled for later, or running.'),
  jobsFinished: counter('jobs_finished_total', 'Jobs that succeeded, failed or were cancelled.'),
  jobWait: histogram('job_wait_seconds', 'Time from when a job was due until an attempt began.', [
    ...SECONDS,
    ...LONG_SECONDS,
  ]),
} as const;

/** Proxies report it so that the controller can tell what clients see. No scrape shows it. */
export const GRPC_CLIENT_ERRORS = counter(
  'grpc_client_errors_total',
  'Those gRPC calls that would have been a 4xx over HTTP, whatever their status.',
);
