import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CanaryProject, canaryAnswers, pinnedTo } from '../apps/canary/project.js';
import {
  type Cluster,
  defer,
  eventually,
  freePort,
  ROOT,
  startCluster,
  TemporaryFolder,
  TestProcess,
  temporaryProject,
} from '../support/index.js';
import { GrpcClient } from './grpc-client.js';
import { SocketClient } from './socket-client.js';

interface Series {
  metric: Record<string, string>;
  value: [time: number, value: string];
}

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const dashboard = JSON.parse(read('deploy/grafana.json'));
const targets = dashboard.panels.flatMap(({ title, targets = [] }) =>
  targets.map((target: object) => ({ title, ...target })),
);

/** As Grafana does, with "All" chosen. */
const interpolate = (query: string) =>
  dashboard.templating.list
    .reduce((text: string, { name, allValue }) => text.replaceAll(`$${name}`, allValue), query)
    .replaceAll('$__rate_interval', '1m');

/** Gives a function that asks its HTTP API. */
async function startPrometheus(cluster: Cluster) {
  const scraped = { targets: [new URL(cluster.adminUrl).host], labels: { namespace: 'serving' } };
  const job = { job_name: 'troupe', scrape_interval: '1s', static_configs: [scraped] };
  const folder = new TemporaryFolder({
    'prometheus.yml': JSON.stringify({ scrape_configs: [job] }),
  });
  const address = `127.0.0.1:${await freePort()}`;
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data'];
  new TestProcess('prometheus', [...flags, `--web.listen-address=${address}`], {
    cwd: folder.root,
  });
  return async (path: string, parameters: Record<string, string>): Promise<any> => {
    const url = `http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`;
    const { data, error }: any = await (await fetch(url)).json();
    assert.equal(error, undefined);
    return data;
  };
}

/** Deploys the application that records every metric, and one with a canary that fails. */
async function deployBoth(cluster: Cluster): Promise<{ canary: string }> {
  const everything = temporaryProject({ 'app.mjs': read('test/surface/app.mjs') });
  const flags = ['--name', 'surface', '--route-prefix', '/all'];
  const shop = new CanaryProject();
  await Promise.all([
    cluster.command(['deploy', everything.path('app.mjs'), ...flags]),
    cluster.command(shop.deploy({ version: 1 })),
  ]);
  await cluster.command(shop.deploy({ version: 2, failsOneIn: 2 }, '--canary', '0'));
  return { canary: await canaryAnswers(cluster) };
}

describe('the Grafana dashboard', () => {
  it('gets data for every query from a Prometheus that scrapes a cluster', async () => {
    const cluster = await startCluster({ grpc: true });
    const ask = await startPrometheus(cluster);
    const { canary } = await deployBoth(cluster);
    await cluster.post('/all/crash');
    await eventually(() => cluster.call('/all/batched', 1));
    await SocketClient.open(`${cluster.url}/all/listen`);
    const grpc = new GrpcClient(cluster.grpcAddress);
    defer(() => grpc.close());

    const shown = new Map<string, Series[]>();
    // Rates and quantiles need requests between two scrapes.
    const hasData = async ({ title, expr, legendFormat }) => {
      const { result } = await ask('query', { query: interpolate(expr) });
      const drawn = result.filter(({ value }: Series) => Number.isFinite(Number(value[1])));
      assert.ok(drawn.length > 0, `${title} has no data: ${expr}`);
      for (const [, label] of legendFormat.matchAll(/{{(\w+)}}/g)) {
        assert.ok(drawn[0].metric[label], `The legend of ${title} has no ${label}.`);
      }
      shown.set(title, drawn);
    };
    const aboveZero = (title: string, label: string) =>
      shown.get(title)!.flatMap(({ metric, value }) => (Number(value[1]) > 0 ? metric[label] : []));
    await eventually(async () => {
      await Promise.all([
        ...['/all/later', '/all/missing', '/who'].map((path) => cluster.post(path, 1)),
        cluster.post('/all/fail', 1),
        cluster.post('/who', 1, pinnedTo(canary)),
        grpc.start({ api_name: 'count' }, { application: 'surface' }),
      ]);
      for (const target of targets) await hasData(target);
      assert.deepEqual(aboveZero('Server errors (5xx)', 'application').sort(), ['shop', 'surface']);
      assert.deepEqual(aboveZero('Client errors (4xx)', 'application'), ['surface']);
      assert.deepEqual(aboveZero('Server errors by release', 'release'), [canary]);
      assert.equal(shown.get('Server errors by release')!.length, 2);
      assert.deepEqual(aboveZero('Restarts so far', 'reason'), ['crashed']);
    });

    const choices = dashboard.templating.list
      .filter(({ type }) => type === 'query')
      .map(({ query }) => {
        const [, series, label] = /^label_values\((.+), (\w+)\)$/.exec(interpolate(query))!;
        return ask(`label/${label}/values`, { 'match[]': series! });
      });
    assert.deepEqual(await Promise.all(choices), [['serving'], ['shop', 'surface']]);
  });
});
