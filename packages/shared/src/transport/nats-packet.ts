// A packet's header travels as its reply subject. So payloads need no copy to put a header in
// front, and when nobody is listening, the server's bounce tells us which packet was not delivered.

/**
 * - `open`, `accept`: the handshake.
 * - `more`, `last`: a piece of the frame numbered `count`.
 * - `probe`, `ack`: `count` is the bytes received so far.
 * - `close`: `count` is the frames received, or -1 if the channel is unknown.
 */
export type PacketKind = 'open' | 'accept' | 'more' | 'last' | 'probe' | 'ack' | 'close';

export interface Packet {
  /** The sender's inbox. */
  from: string;
  channel: string;
  kind: PacketKind;
  /** The pieces sent before this packet. Any other number than was expected shows a loss. */
  sequence: number;
  count: number;
}

export const UNKNOWN_COUNT = -1;

export function formatPacket({ from, channel, kind, sequence, count }: Packet): string {
  return `${from}.${channel}:${kind}:${sequence}:${count}`;
}

export function parsePacket(subject: string): Packet {
  const dot = subject.lastIndexOf('.');
  const [channel = '', kind, sequence, count] = subject.slice(dot + 1).split(':');
  return {
    from: subject.slice(0, dot),
    channel,
    kind: kind as PacketKind,
    sequence: Number(sequence),
    count: Number(count),
  };
}
