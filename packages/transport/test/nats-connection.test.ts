import assert from 'node:assert/strict';
import dns from 'node:dns';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { mock } from 'node:test';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { freePort } from '../../../test/support/ports.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { type Server, startNats } from '../../../test/support/servers.js';
import { dial, echo, echoes, logged, open } from './links.js';
import { makeCertificate, makeCredentials } from './nats-secrets.js';

const at = (url: string, more = {}) => ({
  kind: 'nats' as const,
  urls: [url],
  cluster: 'test',
  ...more,
});
const countLogged = (text: string) => logged.filter((line) => line.includes(text)).length;

function writeConfig({ process }: Server, config: string) {
  writeFileSync(join(process.options.cwd!, 'server.conf'), config);
}

async function greetingOf({ port }: Server) {
  const socket = connect(port, '127.0.0.1');
  const [greeting] = await once(socket, 'data');
  socket.destroy();
  return String(greeting);
}

/** A server whose one user has these permissions. */
const allowing = (permissions: string) =>
  `authorization { users = [{ user: me, password: hunter2, permissions: { ${permissions} } }] }`;
const EVERYTHING = allowing('publish: "troupe.test.>", subscribe: "troupe.test.>"');
const asMe = ({ url }: Server) => at(url.replace('//', '//me:hunter2@'));

describe('the connection to NATS', () => {
  it('reads a rotated credentials file, and says what is wrong until then', async () => {
    const [old, rotated] = [makeCredentials(), makeCredentials()];
    const nats = await startNats({ config: old.config });
    const folder = new TemporaryFolder({ 'user.creds': old.file });
    const transport = await open(at(nats.url, { credentialsFile: folder.path('user.creds') }));
    await transport.listen('echo', echo);

    await nats.stop();
    writeConfig(nats, rotated.config);
    await nats.start();
    await eventually(() => assert.match(transport.fault!, /NATS refuses.*Authorization Violation/));
    folder.write({ 'user.creds': rotated.file });
    await eventually(() => transport.fault === undefined);
    await echoes(transport);
  });

  const refusals = {
    'subscribe to troupe.test.in.': 'subscribe: "other.>"',
    'publish to troupe.test.': 'publish: "other.>"',
  };
  for (const [cause, permissions] of Object.entries(refusals)) {
    it(`does not start without permission to ${cause}*`, async () => {
      const nats = await startNats({ config: allowing(permissions) });
      await assert.rejects(open(asMe(nats), { waitForServer: true }), ({ message }) => {
        assert.doesNotMatch(message, /hunter2/);
        return message.includes(`no permission to ${cause}`) && message.includes('troupe.test.>');
      });
    });
  }

  it('does not listen where it may not subscribe', async () => {
    const nats = await startNats({ config: allowing('subscribe: "troupe.test.in.>"') });
    const transport = await open(asMe(nats));
    await assert.rejects(transport.listen('echo', echo), /subscribe to troupe.test.at.echo/);
  });

  for (const operation of ['subscribe', 'publish']) {
    it(`shows, and logs once, that it may no longer ${operation}, until it may`, async () => {
      const nats = await startNats({ config: EVERYTHING });
      const transport = await open(asMe(nats));
      await transport.listen('echo', echo);
      writeConfig(nats, allowing(`${operation}: { deny: "troupe.test.at.echo" }`));
      nats.kill('SIGHUP');
      await eventually(() => nats.process.output.includes('Reloaded server configuration'));
      dial(transport, 'echo');

      const fault = `NATS refuses this process: this user has no permission to ${operation} to troupe.test.at.echo.`;
      await eventually(() => transport.fault === fault);
      await eventually(() => nats.process.output.split('Violation').length > 3);
      assert.deepEqual(
        [transport.fault, countLogged(fault), countLogged('Reconnected')],
        [fault, 1, 0],
      );

      writeConfig(nats, EVERYTHING);
      nats.kill('SIGHUP');
      await eventually(() => transport.downMs === 0);
      await echoes(transport);
    });
  }

  it('works on, with a warning, where only witnesses are refused', async () => {
    const nats = await startNats({ config: allowing('subscribe: { deny: "troupe.test.for.>" }') });
    const transport = await open(asMe(nats));
    transport.vouch('one');
    transport.vouch('another');
    await transport.listen('echo', echo);
    await echoes(transport);
    assert.deepEqual([transport.fault, countLogged('may be taken for dead')], [undefined, 1]);
  });

  it("looks a name up with the system's resolver alone", async () => {
    defer(() => mock.restoreAll());
    const queries = [
      mock.method(dns, 'resolve4', () => {}),
      mock.method(dns, 'resolve6', () => {}),
    ];
    const { port } = await startNats();
    await open(at(`nats://localhost:${port}`));
    for (const query of queries) assert.equal(query.mock.callCount(), 0);
  });

  it('moves to a server that it was only told of, and checks its certificate by name', async () => {
    const name = 'nats.troupe.test';
    const { lookup } = dns;
    defer(() => mock.restoreAll());
    mock.method(dns, 'lookup', (host, ...rest) =>
      (lookup as any)(host === name ? '127.0.0.1' : host, ...rest),
    );
    const { cert, key } = await makeCertificate(`DNS:${name}`);
    const routes = [await freePort(), await freePort()].map((port) => `nats://127.0.0.1:${port}`);
    const start = (route: string) =>
      startNats({
        args: [
          ...['--tls', '--tlscert', cert, '--tlskey', key],
          ...['--cluster_name', 'pair', '--cluster', route, '--routes', routes[0]!],
        ],
      });
    const first = await start(routes[0]!);
    const transport = await open(at(`tls://${name}:${first.port}`, { caFile: cert }));
    await transport.listen('echo', echo);
    const second = await start(routes[1]!);
    await eventually(async () => (await greetingOf(first)).includes(`:${second.port}`));
    // The news of the second server is ahead of this echo on the same connection.
    await echoes(transport);

    await first.stop('SIGKILL');
    await eventually(() => countLogged('Reconnected to NATS') === 1);
    assert.ok(logged.at(-1)!.includes(`127.0.0.1:${second.port}`));
    await echoes(transport);
  });

  it('leaves a frozen server that has not read what was written', async () => {
    const nats = await startNats();
    const transport = await open(at(nats.url));
    await transport.listen('echo', echo);
    const links = Array.from({ length: 8 }, () => dial(transport, 'echo'));
    await eventually(() => links.every(({ seen }) => seen.opened));
    nats.kill('SIGSTOP');
    const body = Buffer.alloc(4e6);
    for (const { link } of links) link.send('large', body);
    await eventually(() => transport.downMs > 0);
    nats.kill('SIGCONT');
    await eventually(() => transport.downMs === 0);
    await echoes(transport);
  });
});
