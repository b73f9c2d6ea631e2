import assert from 'node:assert/strict';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { packFrame, unpackFrame } from '../src/frame.js';
import { SocketChannel } from '../src/local/socket-channel.js';
import { NatsChannel } from '../src/nats/nats-channel.js';
import { formatPacket, type PacketKind, parsePacket } from '../src/nats/nats-packet.js';

const bytes = (maxLength: number, minLength = 0) =>
  fc.uint8Array({ minLength, maxLength, size: 'max' }).map((array) => Buffer.from(array));

function recorder() {
  const seen = { frames: [] as Buffer[], closed: 0 };
  const events = {
    opened() {},
    heard() {},
    frame: (frame: Buffer) => void seen.frames.push(frame),
    closed: () => void seen.closed++,
  };
  return { seen, events };
}

describe('a frame', () => {
  const message = fc.oneof(fc.integer(), fc.string(), fc.array(fc.boolean()));
  const body = fc.oneof(
    bytes(20),
    fc.integer({ min: 16_380, max: 16_390 }).map((size) => Buffer.alloc(size, size)),
  );
  const entries = fc.array(fc.tuple(message, body), { minLength: 1, maxLength: 5 });
  const pack = (list: [unknown, Buffer][]) =>
    Buffer.concat(
      packFrame(
        list.flatMap(([message, body]) => [message, body.length]),
        list.map(([, body]) => body),
      ),
    );
  const unpack = (frame: Buffer) => {
    const list: [unknown, Buffer][] = [];
    unpackFrame(frame, (message, body) => list.push([message, Buffer.from(body)]) > 0);
    return list;
  };

  it('gives back what was packed', () => {
    fc.assert(
      fc.property(entries, (list) => assert.deepEqual(unpack(pack(list)), list)),
      { seed: 1 },
    );
  });

  it('is refused when it is cut short anywhere', () => {
    fc.assert(
      fc.property(entries, fc.nat(), (list, cut) => {
        const frame = pack(list);
        assert.throws(() => unpack(frame.subarray(0, cut % frame.length)));
      }),
      { seed: 2, numRuns: 300 },
    );
  });

  it('is refused when it is damaged, or yields no more bytes than it has', () => {
    let refused = 0;
    const damage = fc.array(fc.tuple(fc.nat(30), fc.nat(255)), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(entries, damage, (list, changes) => {
        const frame = pack(list);
        for (const [at, value] of changes) frame[at % frame.length] = value;
        let bodies: Buffer[];
        try {
          bodies = unpack(frame).map(([, body]) => body);
        } catch (error) {
          refused++;
          return error instanceof Error;
        }
        return Buffer.concat(bodies).length <= frame.length;
      }),
      { seed: 3, numRuns: 1000 },
    );
    assert.ok(refused > 300, `only ${refused} were refused`);
  });
});

describe('the packets of a socket', () => {
  const FRAME = 1;
  const header = (kind: number, number: number) => {
    const packet = Buffer.from([kind, 0, 0, 0, 0]);
    packet.writeUInt32LE(number, 1);
    return packet;
  };
  const cuts = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });

  /** Feeds `stream` to a channel in reads of the given sizes, which no real socket would keep to. */
  async function read(stream: Buffer, sizes: number[]) {
    const { seen, events } = recorder();
    const socket = Object.assign(new PassThrough(), { write: () => true });
    const channel = new SocketChannel(socket as unknown as Socket, events);
    for (let at = 0, turn = 0; at < stream.length; turn++) {
      const size = sizes[turn % sizes.length]!;
      socket.emit('data', stream.subarray(at, at + size));
      at += size;
    }
    await nextTurn();
    return { ...seen, capabilities: channel.peerCapabilities };
  }

  it('yield every frame however they are split, among kinds that are unknown', async () => {
    const unknown = fc.tuple(fc.integer({ min: 6, max: 255 }), fc.nat());
    await fc.assert(
      fc.asyncProperty(fc.array(fc.oneof(bytes(40), unknown)), cuts, async (packets, sizes) => {
        const stream = packets.flatMap((packet) =>
          Buffer.isBuffer(packet) ? [header(FRAME, packet.length), packet] : [header(...packet)],
        );
        const frames = packets.filter((packet) => Buffer.isBuffer(packet));
        assert.deepEqual(await read(Buffer.concat(stream), sizes), {
          frames,
          closed: 0,
          capabilities: 0,
        });
      }),
      { seed: 4, numRuns: 300 },
    );
  });

  it('are read the same way however they are split, even when they are noise', async () => {
    // Mostly zeros, or nearly every length would be of many megabytes.
    const byte = fc.oneof(
      { arbitrary: fc.constant(0), weight: 5 },
      fc.constantFrom(1, 1, 2, 4, 5, 255),
    );
    const noise = fc.array(byte, { size: 'medium' });
    await fc.assert(
      fc.asyncProperty(noise.map(Buffer.from), cuts, async (stream, sizes) => {
        assert.deepEqual(await read(stream, sizes), await read(stream, [stream.length]));
      }),
      { seed: 5, numRuns: 100 },
    );
  });

  it('close the channel at a length that no frame can have', async () => {
    assert.equal((await read(header(FRAME, 2 ** 32 - 1), [5])).closed, 1);
  });
});

describe('the packets of NATS', () => {
  const kind = fc.constantFrom<PacketKind>(
    'open',
    'accept',
    'more',
    'last',
    'probe',
    'ack',
    'resend',
  );
  const count = fc.oneof({ arbitrary: fc.nat(4), weight: 5 }, fc.maxSafeNat());
  const packet = fc.record(
    {
      from: fc.constant('a.in.b'),
      channel: fc.constant('~c'),
      kind,
      sequence: count,
      round: count,
      count,
    },
    { noNullPrototype: true },
  );

  it('are read as they were written, with later fields ignored and later kinds dropped', () => {
    fc.assert(
      fc.property(packet, (packet) => {
        const subject = formatPacket(packet.from, packet);
        assert.deepEqual(parsePacket(subject), packet);
        assert.deepEqual(parsePacket(`${subject}:more:7`), packet);
        assert.equal(parsePacket(subject.replace(packet.kind, 'novel')), undefined);
      }),
      { seed: 6 },
    );
  });

  it('have only whole numbers, whatever the subject', () => {
    const field = fc.constantFrom('0', '7', '7', '-1', '-2', '', 'x', '1.5', '1e99', 'NaN');
    const almost = fc
      .tuple(kind, fc.array(field, { maxLength: 4 }))
      .map((parts) => `a.c:${parts.flat().join(':')}`);
    fc.assert(
      fc.property(fc.oneof(fc.string(), almost), (subject) => {
        const { sequence = 0, round = 0, count = 0 } = parsePacket(subject) ?? {};
        return [sequence, round, count + 1].every((n) => Number.isSafeInteger(n) && n >= 0);
      }),
      { seed: 7, numRuns: 2000 },
    );
  });

  it('in any order, with any numbers, leave a channel able to send', () => {
    const step = fc.tuple(fc.constantFrom('receive', 'bounced', 'write'), packet, bytes(20, 1));
    fc.assert(
      fc.property(fc.array(step, { size: 'medium' }), (steps) => {
        const sent: string[] = [];
        const post = {
          maxPayloadBytes: 8,
          send: (_to, _packet, payload = []) => void sent.push(Buffer.from(payload).toString()),
          askWitness() {},
          after() {},
          forget() {},
        };
        const channel = new NatsChannel('c', 'a.in.b', post, recorder().events, 'accepted');
        for (const [action, packet, payload] of steps) {
          if (action === 'write') channel.write([payload]);
          else channel[action](packet, payload);
        }
        const ack = { from: 'a.in.b', channel: 'c', kind: 'ack', sequence: 0, round: 0 } as const;
        channel.receive({ ...ack, count: Number.MAX_SAFE_INTEGER }, new Uint8Array());
        assert.equal(channel.unsentBytes, 0);
        channel.write([Buffer.from('the end')]);
        assert.equal(sent.at(-1), 'the end');
      }),
      { seed: 8, numRuns: 300 },
    );
  });
});
