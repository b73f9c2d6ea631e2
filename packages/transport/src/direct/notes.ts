// What the two ends of a link say to each other about its lanes. A note travels as a frame, and so
// in order with the link's own frames, from which its first byte tells it apart.

/** No wire version is 0. */
const NOTE_MARK = 0;

/** Admits one connection, which then carries the link that the offer came by. */
export interface Offer {
  host: string;
  port: number;
  /** Names the key in the TLS handshake, in the clear. */
  ticket: string;
  /** In hexadecimal. */
  key: string;
}

export type Note =
  /** Over NATS, from the end that accepted the link. */
  | ({ type: 'offer' } & Offer)
  /** Over NATS, from the end that dialled: the last offer came to nothing, so make another. */
  | { type: 'ask' }
  /** Over NATS: the sender's next frame comes by the socket, once this has been confirmed there. */
  | { type: 'moving' }
  /** Over the socket: the sender has this many frames, so nobody need keep them. */
  | { type: 'confirm'; received: number }
  /** Over NATS: the socket is given up, and the frames from this number on follow here. */
  | { type: 'back'; from: number }
  /** The end of the link, on either lane. */
  | { type: 'bye'; received: number };

export function isNote(frame: Buffer): boolean {
  return frame[0] === NOTE_MARK;
}

export function packNote(note: Note): Buffer {
  return Buffer.from(String.fromCharCode(NOTE_MARK) + JSON.stringify(note));
}

export function unpackNote(frame: Buffer): Note {
  return JSON.parse(frame.toString('utf8', 1));
}
