import assert from 'node:assert/strict';
import fc from 'fast-check';
import { NatsChannel } from '../src/transport/nats-channel.js';

/** Sends the frames from one channel to another, over a wire that loses the packets named. */
function sendOverLossyWire(frames: Uint8Array[], lost: Set<number>) {
  const wire: (() => void)[] = [];
  const received: Buffer[] = [];
  const ends: Record<string, NatsChannel | undefined> = {};
  let firstUndelivered: number | undefined;
  let sent = 0;
  let lossy = false;
  const post = (from: string) => ({
    maxPayloadBytes: 8,
    forget: () => delete ends[from],
    send(to, packet, payload = new Uint8Array()) {
      if (lossy && lost.has(sent++)) return;
      wire.push(() => {
        // A carrier answers for a channel that it does not have.
        if (ends[to]) ends[to].receive({ ...packet, from }, payload);
        else ends[from]?.receive({ ...packet, from: to, kind: 'close', count: -1 }, payload);
      });
    },
  });
  const quiet = { opened() {}, heard() {}, frame() {}, closed() {} };
  const settle = () => {
    while (wire.length > 0) wire.shift()!();
  };
  const closed = (at: number) => {
    firstUndelivered = at;
  };
  const sender = new NatsChannel('a', 'b', post('a'), { ...quiet, closed }, 'dialled');
  ends.a = sender;
  ends.b = new NatsChannel(
    'b',
    'a',
    post('b'),
    { ...quiet, frame: (bytes) => received.push(bytes) },
    'accepted',
  );
  settle();

  lossy = true;
  for (const frame of frames) sender.write([frame]);
  settle();
  lossy = false;
  ends.a?.probe();
  settle();
  return { received, firstUndelivered };
}

describe('a NATS channel that loses messages', () => {
  it('delivers a prefix of the frames, and then all of them or an honest close', () => {
    const frames = fc.array(fc.uint8Array({ minLength: 1, maxLength: 30 }), { minLength: 1 });
    const lost = fc.uniqueArray(fc.nat(30), { maxLength: 3 });
    let closes = 0;
    fc.assert(
      fc.property(frames, lost, (frames, lost) => {
        const { received, firstUndelivered } = sendOverLossyWire(frames, new Set(lost));
        assert.deepEqual(
          received,
          frames.slice(0, received.length).map((frame) => Buffer.from(frame)),
        );
        if (firstUndelivered === undefined) return assert.equal(received.length, frames.length);
        closes++;
        // Anything called undelivered is sent again elsewhere, so that claim must never be false.
        assert.ok(firstUndelivered >= received.length);
      }),
      { seed: 1, numRuns: 500 },
    );
    assert.ok(closes > 100, `only ${closes} runs lost anything`);
  });
});
