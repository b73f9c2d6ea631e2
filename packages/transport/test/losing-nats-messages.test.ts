import assert from 'node:assert/strict';
import fc from 'fast-check';
import { NatsChannel } from '../src/nats/nats-channel.js';
import { isPiece } from '../src/nats/nats-packet.js';

type Fate = 'arrives' | 'lost' | 'late' | 'bounces';

/** Two channels, and a wire that deals each packet the next of `fates`. Then it behaves. */
function connect(fates: Fate[], maxPayloadBytes = 8) {
  const [wire, late, timers]: (() => void)[][] = [[], [], []];
  const tally = { pieces: 0, resends: 0 };
  let dealt: Fate[] = [];

  function end(name: 'a' | 'b', side: 'dialled' | 'accepted') {
    const to = name === 'a' ? 'b' : 'a';
    const seen = { frames: [] as Buffer[], closedAt: -1, dead: false };
    const post = {
      maxPayloadBytes,
      forget() {},
      askWitness() {},
      after: (_delayMs, callback) => timers.push(callback),
      send(_to, fields, payload = new Uint8Array()) {
        if (seen.dead) return;
        const packet = { ...fields, from: name };
        const fate = dealt.shift() ?? 'arrives';
        if (isPiece(packet.kind)) tally.pieces++;
        if (packet.kind === 'resend') tally.resends++;
        if (fate === 'lost') return;
        (fate === 'late' ? late : wire).push(() => {
          const peer = ends[to];
          if (fate === 'bounces' || peer.seen.dead) {
            if (seen.closedAt < 0) channel.bounced(packet);
          } else if (peer.seen.closedAt < 0) peer.channel.receive(packet, payload);
        });
      },
    };
    const events = {
      opened() {},
      heard() {},
      frame: (bytes) => seen.frames.push(bytes),
      closed: (closedAt) => Object.assign(seen, { closedAt }),
    };
    const channel = new NatsChannel(name, to, post, events, side);
    return { channel, seen };
  }

  const ends = { a: end('a', 'dialled'), b: end('b', 'accepted') };
  const deliver = (count = Number.POSITIVE_INFINITY) => {
    for (let left = count; left > 0 && wire.length > 0; left--) wire.shift()!();
  };
  /** What time does: late packets come, timers ring, and quiet links are probed. */
  const wait = () => {
    wire.push(...late.splice(0));
    for (const ring of timers.splice(0)) ring();
    deliver();
    for (const { channel } of Object.values(ends)) channel.probe();
    deliver();
  };
  const settle = () => {
    for (let period = 0; period < fates.length + 8; period++) wait();
  };
  deliver();
  dealt = [...fates];
  return { ...ends, tally, deliver, wait, settle };
}

const fatesOf = (...kinds: Fate[]) =>
  fc.array(fc.constantFrom<Fate>('arrives', 'arrives', ...kinds), { maxLength: 40, size: 'max' });

const steps = fc.array(
  fc.record({
    from: fc.constantFrom('a', 'a', 'b'),
    bytes: fc.uint8Array({ minLength: 1, maxLength: 30 }),
    deliveries: fc.nat(6),
    waits: fc.boolean(),
  }),
  { minLength: 1 },
);

function play(pair: ReturnType<typeof connect>, script) {
  const written = { a: [] as Buffer[], b: [] as Buffer[] };
  for (const { from, bytes, deliveries, waits } of script) {
    if (pair[from].seen.closedAt >= 0) continue;
    written[from].push(Buffer.from(bytes));
    pair[from].channel.write([bytes]);
    pair.deliver(deliveries);
    if (waits) pair.wait();
  }
  return written;
}

describe('a NATS channel', () => {
  it('delivers every frame once and in order, whatever is lost or late, or bounces for a moment', () => {
    const brief = (fates: Fate[]) => fates.filter((fate) => fate === 'bounces').length < 5;
    const fates = fatesOf('lost', 'late', 'lost', 'late', 'bounces').filter(brief);
    let mended = 0;
    fc.assert(
      fc.property(fates, steps, (fates, script) => {
        const pair = connect(fates);
        const written = play(pair, script);
        pair.settle();
        assert.deepEqual(pair.b.seen, { frames: written.a, closedAt: -1, dead: false });
        assert.deepEqual(pair.a.seen, { frames: written.b, closedAt: -1, dead: false });
        if (pair.tally.resends > 0) mended++;
      }),
      { seed: 1, numRuns: 300 },
    );
    assert.ok(mended > 150, `only ${mended} runs lost anything`);
  });

  // Calls in a frame called undelivered run elsewhere, so that claim must never be false.
  it('closes when its peer dies, and never calls a delivered frame undelivered', () => {
    let claims = 0;
    fc.assert(
      fc.property(fatesOf('lost', 'late', 'bounces'), steps, steps, (fates, before, after) => {
        const pair = connect(fates);
        const written = play(pair, before).a;
        pair.b.seen.dead = true;
        written.push(...play(pair, after).a);
        pair.settle();
        const { frames } = pair.b.seen;
        assert.deepEqual(frames, written.slice(0, frames.length));
        assert.ok(pair.a.seen.closedAt >= frames.length);
        if (pair.a.seen.closedAt < written.length) claims++;
      }),
      { seed: 2, numRuns: 1000 },
    );
    assert.ok(claims > 500, `only ${claims} runs called any frame undelivered`);
  });

  it('goes back to a gap once, however many probes piled up behind it', () => {
    const { a, b, tally, deliver } = connect(['lost']);
    a.channel.write([new Uint8Array(24)]);
    for (let probe = 0; probe < 100; probe++) a.channel.probe();
    deliver();
    assert.deepEqual([b.seen.frames.length, tally.pieces], [1, 6]);
  });

  it('keeps to its window when it goes back', () => {
    const { a, b, tally, deliver } = connect(['lost'], 32_000);
    const body = Buffer.alloc(10e6, 'troupe');
    a.channel.write([body]);
    const window = tally.pieces;
    assert.equal(window, Math.ceil(2 ** 22 / 32_000));
    // All of the first window, and then the first complaint.
    deliver(window);
    assert.equal(tally.pieces, 2 * window);
    deliver();
    assert.ok(body.equals(b.seen.frames[0]!));
  });
});
