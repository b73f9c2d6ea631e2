// A packet's header travels as its reply subject. So payloads need no copy to put a header in
// front, and when nobody is listening, the server's bounce tells us which packet was not delivered.

import { CAPABILITIES, type CapabilityBits, OWN_CAPABILITIES } from '@troupe/protocol/version';

/**
 * - `open`, `accept`: the handshake. The payload is the sender's capabilities.
 * - `more`, `last`: a piece of a frame.
 * - `probe`, `ack`: a sign of life, asked for and given.
 * - `resend`: there is a gap after the pieces received.
 * - `close`: the end. Here `count` is the frames received, or -1 if the channel is unknown.
 * - `ask`: goes to the peer's witness, never to the peer.
 */
const KINDS = ['open', 'accept', 'more', 'last', 'probe', 'ack', 'resend', 'close', 'ask'] as const;
export type PacketKind = (typeof KINDS)[number];

export interface Packet {
  /** The sender's inbox. */
  from: string;
  channel: string;
  kind: PacketKind;
  /** The pieces sent before this packet. More than were received shows a loss. */
  sequence: number;
  /** How often the sender has gone back to a gap. A `resend` has that of the packet it answers. */
  round: number;
  /** The pieces received. */
  count: number;
}

export const UNKNOWN_COUNT = -1;

const HANDSHAKE_BYTES = 4;

/** With the direct lane off, a process does not announce it, and so is offered none. */
export function makeHandshake(takesDirect: boolean): Buffer {
  const withheld = takesDirect ? 0 : 2 ** CAPABILITIES.indexOf('direct');
  const payload = Buffer.alloc(HANDSHAKE_BYTES);
  payload.writeUInt32LE(OWN_CAPABILITIES - withheld);
  return payload;
}

/** The first release's handshake has no payload. A later one's may have more than this reads. */
export function readCapabilities(payload: Uint8Array): CapabilityBits {
  return payload.length < HANDSHAKE_BYTES ? 0 : Buffer.from(payload).readUInt32LE();
}

export function isPiece(kind: PacketKind): boolean {
  return kind === 'more' || kind === 'last';
}

export function formatPacket(from: string, packet: Omit<Packet, 'from'>): string {
  const { channel, kind, sequence, round, count } = packet;
  return `${from}.${channel}:${kind}:${sequence}:${round}:${count}`;
}

/** Returns nothing for what is no packet, or one of a later release's kinds. */
export function parsePacket(subject: string): Packet | undefined {
  const dot = subject.lastIndexOf('.');
  const [channel = '', kind, sequence, round, count] = subject.slice(dot + 1).split(':');
  if (dot < 1 || !channel || !isKind(kind)) return undefined;
  const packet = {
    from: subject.slice(0, dot),
    channel,
    kind,
    sequence: Number(sequence),
    round: Number(round),
    count: Number(count),
  };
  const isSound =
    isCount(packet.sequence) &&
    isCount(packet.round) &&
    (isCount(packet.count) || packet.count === UNKNOWN_COUNT);
  return isSound ? packet : undefined;
}

function isKind(text: string | undefined): text is PacketKind {
  return KINDS.includes(text as PacketKind);
}

function isCount(number: number): boolean {
  return Number.isSafeInteger(number) && number >= 0;
}
