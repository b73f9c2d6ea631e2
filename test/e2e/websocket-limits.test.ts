import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import {
  type Cluster,
  eventually,
  fixture,
  Gate,
  onBothTransports,
  residentBytes,
  startCluster,
  temporaryProject,
  useCluster,
} from '../support/index.js';
import { SocketClient } from './socket-client.js';

const app = fixture('sockets.mjs');
const MIB = 2 ** 20;
const withOptions = (options: object) => ({ SOCKETS_OPTIONS: JSON.stringify(options) });

/** A client's frame of binary data, with a mask of zeros. It may claim more than it has. */
function frame(firstByte: number, claimedBytes: number, bytes = claimedBytes): Buffer {
  const length = claimedBytes < 126 ? [claimedBytes] : [126, claimedBytes >> 8, claimedBytes & 255];
  length[0]! |= 0x80;
  return Buffer.concat([Buffer.of(firstByte, ...length), Buffer.alloc(4 + bytes)]);
}
const [WHOLE, FIRST, LATER, PING, PONG] = [0x82, 0x02, 0x00, 0x89, 0x8a];

/** Gives a function that asserts that neither the proxy nor a replica has grown by 64 MiB. */
async function watchMemory(cluster: Cluster): Promise<() => void> {
  const pids = [cluster.main.pid, ...(await cluster.replicas('Sockets')).map(({ pid }) => pid!)];
  const before = pids.map((pid) => residentBytes(pid));
  return () => {
    for (const [at, pid] of pids.entries()) assert.ok(residentBytes(pid) - before[at]! < 64 * MIB);
  };
}

const complaintsAboutRequests = ({ logs }: Cluster): string[] =>
  logs
    .filter(({ level, requestId }) => requestId && level !== 'info')
    .map(({ message }) => message);

describe("a WebSocket, at a proxy's limits", () => {
  const limits = '--max-websockets 3 --send-timeout-ms 1000 --receive-timeout-ms 500';
  const args = [...limits.split(' '), '--cors-origin', '*'];
  const cluster = useCluster({ app, args, env: withOptions({ requestTimeoutMs: 1500 }) });
  const open = (path: string) => eventually(() => SocketClient.open(cluster.url + path));

  it('is refused past --max-websockets, until another closes', async () => {
    const [first] = [await open('/echo'), await open('/echo'), await open('/echo')];
    await assert.rejects(SocketClient.open(`${cluster.url}/echo`), /503 .*--max-websockets/);
    assert.equal(await cluster.call('/plain', 1), 1);
    first.ws.close();
    await open('/echo');
  });

  for (const bytes of [0, 60_000]) {
    it(`is held back when it floods with messages of ${bytes} bytes`, async () => {
      const checkMemory = await watchMemory(cluster);
      const client = await open(`/count?gate=${new Gate().path}`);
      const { socket } = client;
      const flood = Buffer.concat(Array(Math.ceil(MIB / (bytes + 8))).fill(frame(WHOLE, bytes)));
      let sentMib = 0;
      const send = (error?: Error | null): void => {
        sentMib++;
        if (!error) socket.write(flood, send);
      };
      send();
      // The proxy has stopped reading once it answers many requests while nothing more leaves.
      for (let seen = -1; seen < sentMib; ) {
        seen = sentMib;
        assert.ok(sentMib < 64);
        for (let call = 0; call < 50; call++) await cluster.call('/plain', 1);
      }
      checkMemory();
      socket.resetAndDestroy();
      await client.logged(cluster, /^broke after 0/);
    });
  }

  it('is cut off when it never reads, and outlasts every timeout when it is idle', async () => {
    const idle = await open('/echo');
    const checkMemory = await watchMemory(cluster);
    const deaf = await open('/push?length=100000');
    deaf.ws.pause();
    await deaf.logged(cluster, /--send-timeout-ms/);
    await deaf.logged(cluster, /^stopped$/);
    checkMemory();

    const stalled = await open('/echo');
    stalled.socket.write(frame(WHOLE, 60_000, 30_000));
    assert.equal((await stalled.closed).code, 4408);
    assert.equal(await idle.ask('still here'), 'still here');
  });

  it('stays open when many pings arrive at once, and has the last one answered', async () => {
    const client = await open('/echo');
    const pongs: number[] = [];
    client.ws.on('pong', ({ length }) => pongs.push(length));
    client.socket.write(Buffer.concat([...Array(200).fill(frame(PING, 0)), frame(PING, 4)]));
    await eventually(() => pongs.at(-1) === 4);
    assert.ok(pongs.length < 200, 'each of them made the proxy hold a pong');
    assert.equal(await client.ask('still here'), 'still here');
  });

  it('is cut off when it pads the fragments of a message', async () => {
    const client = await open('/echo');
    const padded = Buffer.concat([frame(LATER, 1), ...Array(400).fill(frame(PONG, 125))]);
    client.socket.write(Buffer.concat([frame(FIRST, 1), ...Array(100).fill(padded)]));
    await client.logged(cluster, /maxItemBytes/);
  });

  it('brings no cookies from a page that only "*" admits', async () => {
    const cookieFrom = async (origin: string) => {
      const options = { origin, headers: { cookie: 'a=b' } };
      const client = await eventually(() => SocketClient.open(`${cluster.url}/about`, options));
      await client.closed;
      return JSON.parse(`${client.messages[0]}`).cookie;
    };
    assert.equal(await cookieFrom(cluster.url), 'a=b');
    assert.equal(await cookieFrom('https://stranger.example'), null);
  });
});

onBothTransports('draining WebSockets', (transport) => {
  it('keeps a socket on its old replica, and sends new ones to the new', async () => {
    const cluster = await startCluster({ transport });
    const project = temporaryProject({ 'app.mjs': readFileSync(app, 'utf8') });
    const deploy = (flags: string[], options = {}) =>
      cluster.command(['deploy', 'app.mjs', ...flags], {
        cwd: project.root,
        env: withOptions(options),
      });
    await deploy([]);
    const old = await SocketClient.open(`${cluster.url}/pid`);
    const oldPid = await old.ask('');
    project.write({ 'version.txt': '2' });
    await deploy(['--no-wait'], { gracefulShutdownTimeoutMs: 300 });
    const young = await eventually(async () => {
      const client = await SocketClient.open(`${cluster.url}/pid`);
      if ((await client.ask('')) !== oldPid) return client;
      client.ws.close();
      return false;
    });
    await eventually(async () =>
      (await cluster.deployment('Sockets')).replicas.some(({ state }) => state === 'STOPPING'),
    );
    assert.equal(await old.ask(''), oldPid);
    old.ws.close();
    await cluster.settled('Sockets', 1);

    await cluster.command(['scale', 'Sockets', '0']);
    assert.equal((await young.closed).code, 1012);
    const counted = await eventually(async () => {
      const metrics = await cluster.metrics();
      const isLast = cluster.logs.some(({ message }) => message.startsWith('Closing 1 '));
      return isLast && metrics.value('troupe_websockets') === 0 && metrics;
    });
    const statuses = counted
      .series('troupe_http_requests_total')
      .map(({ labels }) => labels.status);
    assert.deepEqual(statuses, ['101']);
    assert.equal(counted.value('troupe_deployment_errors_total') ?? 0, 0);
    assert.deepEqual(complaintsAboutRequests(cluster), []);
  });

  it("answers what has arrived and closes with 1012, at a proxy's SIGTERM", async () => {
    const cluster = await startCluster({ transport, app });
    const gate = new Gate();
    const open = (path: string) => SocketClient.open(cluster.url + path);
    const [idle, pushed] = [await open('/echo'), await open('/push?pause=50')];
    const busy = await open(`/count?gate=${gate.path}`);
    busy.ws.send('a');
    busy.ws.send('b');
    busy.ws.ping();
    await new Promise((resolve) => busy.ws.on('pong', resolve));
    cluster.main.kill('SIGTERM');
    assert.equal((await idle.closed).code, 1012);
    await assert.rejects(open('/echo'), /503|ECONNREFUSED/);
    gate.open();
    assert.deepEqual([(await busy.closed).code, busy.messages], [1012, ['1', '2']]);
    assert.equal((await pushed.closed).code, 1012);
    assert.equal((await cluster.main.exited).code, 0);
    const complaints = complaintsAboutRequests(cluster);
    // The refusal of the last handshake is one.
    assert.deepEqual(
      complaints.filter((message) => message.includes('cut short')),
      [],
    );
  });
});
