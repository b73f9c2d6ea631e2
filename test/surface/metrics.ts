import assert from 'node:assert/strict';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import { CanaryProject, canaryAnswers } from '../apps/canary/project.js';
import { GrpcClient } from '../e2e/grpc-client.js';
import { SocketClient } from '../e2e/socket-client.js';
import { type Cluster, eventually, Metrics, startCluster } from '../support/index.js';

/** Waits for a scrape that has each of `names`. */
function scrapeWith(cluster: Cluster, names: readonly string[]): Promise<Metrics> {
  return eventually(async () => {
    const metrics = await cluster.metrics();
    const missing = names.filter((name) => !metrics.text.includes(`# TYPE ${name} `));
    assert.deepEqual(missing, [], `Make test/surface/metrics.ts provoke ${missing.join(', ')}.`);
    return metrics;
  });
}

const OF_CANARIES = [METRICS.releaseRequests.name, METRICS.releaseDuration.name];

/** The lines of the metrics that only a canary has. `troupe run` cannot start one. */
async function scrapeCanary(): Promise<string> {
  const cluster = await startCluster();
  const project = new CanaryProject();
  await cluster.command(project.deploy({ version: 1 }));
  await cluster.command(project.deploy({ version: 2 }, '--canary', '0'));
  await canaryAnswers(cluster);
  const { text } = await scrapeWith(cluster, OF_CANARIES);
  await cluster.close();
  return text.replace(/^(?!.*troupe_release_).*$/gm, '');
}

/** Makes app.mjs, served at `prefix`, record every metric, and lists them with their labels. */
export async function describeMetrics(cluster: Cluster, prefix: string): Promise<string[]> {
  for (const api of ['count', 'batched', 'later', 'fail'])
    await cluster.post(`${prefix}/${api}`, 1);
  await SocketClient.open(`${cluster.url}${prefix}/listen`);
  const grpc = new GrpcClient(cluster.grpcAddress);
  await grpc.start({ api_name: 'count' });
  grpc.close();
  // The crash comes last, since a replica takes its unreported counts with it.
  await scrapeWith(cluster, [METRICS.batchSize.name, METRICS.errors.name, METRICS.jobWait.name]);
  await cluster.post(`${prefix}/crash`);

  const names = Object.values(METRICS).map(({ name }) => name);
  const ordinary = await scrapeWith(
    cluster,
    names.filter((name) => !OF_CANARIES.includes(name)),
  );
  const { text, samples } = new Metrics(ordinary.text + (await scrapeCanary()));
  return [...text.matchAll(/^# TYPE (\S+) (\w+)$/gm)]
    .map(([, name, type]) => {
      const own = samples.filter((sample) => [name, `${name}_count`].includes(sample.name));
      const labels = new Set(own.flatMap((sample) => Object.keys(sample.labels)));
      return `${name}{${[...labels].sort().join(', ')}}  ${type}`;
    })
    .sort();
}
