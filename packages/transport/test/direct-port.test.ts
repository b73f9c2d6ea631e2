import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { DirectPort } from '../src/direct/direct-port.js';
import { dialOffer, TLS_OPTIONS } from '../src/direct/direct-tls.js';
import type { Offer } from '../src/direct/notes.js';
import { log } from './links.js';

function openPort() {
  const port = new DirectPort({}, () => '127.0.0.1', log);
  defer(() => port.close());
  const admitted: Socket[] = [];
  const admit = (socket: Socket) => admitted.push(kept(socket).end('welcome'));
  let withdraw = () => {};
  const offer = () =>
    new Promise<Offer>((resolve) => {
      withdraw = port.offer(resolve, admit);
    });
  return { admitted, offer, withdraw: () => withdraw() };
}

function kept<Kind extends Socket>(socket: Kind): Kind {
  defer(() => void socket.destroy());
  return socket.on('error', () => {}).resume();
}

const closed = (socket: Socket) => new Promise((resolve) => kept(socket).on('close', resolve));

/** What the port says to a dial with this offer, by the time that it hangs up. */
async function present(offer: Offer): Promise<string> {
  let said = '';
  const buffer = Buffer.alloc(100);
  const callback = (length: number) => {
    said += buffer.toString('utf8', 0, length);
    return true;
  };
  await closed(dialOffer(offer, { buffer, callback }));
  return said;
}

describe("a replica's direct port", () => {
  it("admits only an offer's own key, and only once", async () => {
    const { admitted, offer, withdraw } = openPort();
    const [first, second] = [await offer(), await offer()];
    withdraw();
    assert.equal(await present({ ...first, key: second.key }), '');
    assert.equal(await present({ ...first, ticket: 'unknown' }), '');
    assert.equal(await present(second), '');
    assert.equal(admitted.length, 0);
    assert.deepEqual([await present(first), await present(first)], ['welcome', '']);
    assert.equal(admitted.length, 1);
  });

  it('hangs up on garbage, and on TLS without a key', async () => {
    const { admitted, offer } = openPort();
    const good = await offer();
    const { host, port } = good;
    const send = (bytes: string | Buffer) => {
      const socket = connect({ host, port });
      socket.write(bytes);
      return closed(socket);
    };
    await Promise.all([
      send('GET / HTTP/1.1\r\n\r\n'),
      send(Buffer.concat([Buffer.of(0x16, 3, 1, 0xff, 0xff), randomBytes(100_000)])),
      send(Buffer.of(1, 0xff, 0xff, 0xff, 0x7f, 0, 0, 0, 0, 0, 0, 0)),
      closed(connectTls({ host, port, rejectUnauthorized: false })),
      closed(connectTls({ host, port, rejectUnauthorized: false, maxVersion: 'TLSv1.2' })),
    ]);
    assert.equal(admitted.length, 0);
    assert.equal(await present(good), 'welcome');
  });

  it('holds 256 idle connections at most, for a time, and lets a router in past them', async () => {
    const { offer } = openPort();
    const good = await offer();
    const idle: Socket[] = [];
    for (let count = 0; count < 300; count++) {
      idle.push(kept(connect({ host: good.host, port: good.port })));
      await once(idle.at(-1)!, 'connect');
    }
    const open = () => idle.filter(({ destroyed }) => !destroyed);
    await eventually(() => assert.deepEqual(open(), idle.slice(-256)));
    assert.equal(await present(good), 'welcome');
    await eventually(() => open().length === 0);
  });

  it('does not count against a router the time in which its own process was blocked', async () => {
    const { admitted, offer } = openPort();
    const [{ host, port, ticket, key }, other] = [await offer(), await offer()];
    const socket = kept(connect({ host, port }));
    await once(socket, 'connect');
    // Connections are accepted in order, so the port now has the first.
    await present(other);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10_100);
    const pskCallback = () => ({ identity: ticket, psk: Buffer.from(key, 'hex') });
    const checkServerIdentity = () => undefined;
    await closed(connectTls({ ...TLS_OPTIONS, socket, pskCallback, checkServerIdentity }));
    assert.equal(admitted.length, 2);
  });
});
