import assert from 'node:assert/strict';
import {
  eventually,
  fixture,
  Gate,
  onBothTransports,
  succeed,
  TemporaryFolder,
  useCluster,
} from '../support/index.js';

onBothTransports('metrics', (transport) => {
  const cluster = useCluster({ transport, app: fixture('core/measured.ts') });
  const of = (deployment, more = {}) => ({ application: 'default', deployment, ...more });
  const reach = (expected: [string, Record<string, string>, number][]) =>
    eventually(async () => {
      const metrics = await cluster.metrics();
      for (const [name, labels, value] of expected) {
        assert.equal(metrics.value(name, labels) ?? 0, value, `${name} ${JSON.stringify(labels)}`);
      }
      return metrics;
    });

  before('make one request of each kind', async () => {
    await Promise.all(Array.from({ length: 20 }, () => cluster.call('/count', { text: 'a b c' })));
    await Promise.all([cluster.post('/fail'), cluster.post('/fail'), cluster.call('/stream')]);
    const leave = new AbortController();
    const abandoned = assert.rejects(cluster.post('/abandon', {}, { signal: leave.signal }));
    await eventually(() => cluster.logs.some(({ message }) => message === 'waiting'));
    leave.abort();
    await abandoned;
  });

  it('counts and times every finished call, summed over replicas', async () => {
    const metrics = await reach([
      ['troupe_deployment_requests_total', of('Measured', { method: 'count' }), 20],
      ['troupe_deployment_requests_total', of('Inner', { method: 'count' }), 20],
      ['troupe_deployment_requests_total', of('Measured', { method: 'fail' }), 2],
      ['troupe_deployment_processing_latency_seconds_count', of('Inner'), 20],
      ['troupe_deployment_processing_latency_seconds_count', of('Measured', { method: 'fail' }), 2],
    ]);
    assert.deepEqual(
      metrics.series('troupe_deployment_requests_total', of('Inner')).map(({ labels }) => labels),
      [of('Inner', { method: 'count' })],
    );
  });

  it('counts throws as errors, but not cancellations', () =>
    reach([
      ['troupe_deployment_requests_total', { method: 'abandon' }, 1],
      ['troupe_deployment_errors_total', of('Measured', { method: 'fail' }), 2],
      ['troupe_deployment_errors_total', {}, 2],
    ]));

  it('times a stream to its end', async () => {
    const name = 'troupe_deployment_processing_latency_seconds';
    const metrics = await reach([[`${name}_count`, { method: 'stream' }, 1]]);
    assert.ok(metrics.value(`${name}_sum`, { method: 'stream' })! > 0.29);
  });

  it('counts and times HTTP requests by route and status', () =>
    reach([
      [
        'troupe_http_requests_total',
        { application: 'default', route: '/count', status: '204' },
        20,
      ],
      ['troupe_http_requests_total', { application: 'default', route: '/fail', status: '500' }, 2],
      ['troupe_http_request_duration_seconds_count', { route: '/count' }, 20],
    ]));

  it('shows replicas, and the calls that are running', async () => {
    const gate = new Gate();
    const calls = [1, 2, 3].map(() => cluster.call('/hold', { gate: gate.path }));
    await reach([
      ['troupe_deployment_ongoing_requests', of('Measured'), 3],
      ['troupe_deployment_target_replicas', of('Inner'), 2],
      ['troupe_deployment_replicas', of('Inner', { state: 'RUNNING' }), 2],
    ]);
    assert.equal((await cluster.replicas('Measured'))[0]!.ongoing, 3);
    gate.open();
    await Promise.all(calls);
  });

  it('shows the memory, CPU and event-loop delay of each replica', async () => {
    const { samples } = await cluster.metrics();
    for (const { id } of await cluster.replicas('Inner')) {
      const names = samples.filter(({ labels }) => labels.replica === id).map(({ name }) => name);
      for (const kind of [/memory/, /cpu/, /event_?loop/]) assert.match(names.join(), kind);
    }
  });

  it("includes the application's own prom-client metrics", () =>
    reach([['words_total', { deployment: 'Inner', language: 'en' }, 60]]));

  it('keeps the totals of a replica that dies, and counts the restart', async () => {
    const totals: Parameters<typeof reach>[0] = [
      ['troupe_deployment_requests_total', of('Inner'), 20],
      ['words_total', {}, 60],
    ];
    await reach(totals);
    for (const { pid } of await cluster.replicas('Inner')) process.kill(pid, 'SIGKILL');
    await reach([['troupe_replica_restarts_total', of('Inner'), 2]]);
    await cluster.settled('Inner', 2);
    await reach(totals);
  });

  it('passes `promtool check metrics`', async () => {
    const { root } = new TemporaryFolder({ scrape: (await cluster.metrics()).text });
    await succeed('sh', ['-c', 'promtool check metrics < scrape'], { cwd: root });
  });
});
