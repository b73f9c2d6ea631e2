import type { CapabilityBits } from '@troupe/protocol/version';
import type { Channel, ChannelEvents } from '../channel.js';
import { SocketChannel, type SocketSource } from '../local/socket-channel.js';
import type { MakeNatsChannel } from '../nats/nats-carrier.js';
import type { Lane } from '../transport.js';
import { KeptFrames } from './kept-frames.js';
import { NatsLane } from './nats-lane.js';
import { isNote, type Note, packNote, unpackNote } from './notes.js';
import { type Knock, SocketWatch } from './socket-watch.js';

/** Frames are confirmed once there are this many, or this many bytes of them. */
const CONFIRM_FRAMES = 64;
const CONFIRM_BYTES = 256 * 1024;

/** One end's part in getting a socket for the link. */
export interface Negotiator {
  /** The peer knows what a note is. */
  readonly hasPartner: boolean;
  hear(note: Note): void;
  moved?(): void;
  /** The socket is gone, and the link goes on over NATS. */
  lost?(cause: string): void;
  stop(): void;
}

/**
 * A channel that opens over NATS and moves to a socket when it is given one. If the socket is cut,
 * it moves back and sends again what was not confirmed. The link above sees neither move.
 */
export class TwoLaneChannel implements Channel {
  readonly #nats: NatsLane;
  readonly #negotiator: Negotiator;
  #direct: { socket: SocketChannel; watch: SocketWatch } | undefined;
  /** `neither` lasts until the peer has all that went over NATS, which keeps the frames in order. */
  #writingTo: 'nats' | 'neither' | 'socket' = 'nats';
  #state: 'open' | 'closing' | 'closed' = 'open';
  readonly #kept = new KeptFrames();
  #received = 0;
  readonly #unconfirmed = { frames: 0, bytes: 0 };
  /** The next frames over NATS that have already come by the socket. */
  #duplicates = 0;

  constructor(
    makeNats: MakeNatsChannel,
    private readonly events: ChannelEvents,
    negotiate: (channel: TwoLaneChannel) => Negotiator,
  ) {
    const channel = makeNats({
      opened: () => events.opened(),
      heard: () => {
        this.#direct?.watch.heardOverNats();
        if (this.#writingTo !== 'socket') events.heard();
      },
      frame: (frame) => {
        if (isNote(frame)) this.#hear(frame);
        else if (this.#duplicates > 0) this.#duplicates--;
        else this.#deliver(frame);
      },
      closed: (firstUndelivered) => {
        const onSocket = this.#writingTo === 'socket';
        this.#end(onSocket ? this.#kept.end : this.#nats.translate(firstUndelivered));
      },
    });
    this.#nats = new NatsLane(channel);
    this.#negotiator = negotiate(this);
  }

  get lane(): Lane | undefined {
    return this.#writingTo === 'socket' ? 'direct' : this.#nats.channel.lane;
  }

  get backlogged(): boolean {
    return this.#writingTo !== 'socket' && this.#nats.channel.backlogged;
  }

  get unreachable(): boolean {
    return this.#writingTo !== 'socket' && this.#nats.channel.unreachable;
  }

  get unsentBytes(): number {
    return this.#kept.bytes + (this.#writingTo === 'socket' ? 0 : this.#nats.channel.unsentBytes);
  }

  get peerCapabilities(): CapabilityBits {
    return this.#nats.channel.peerCapabilities;
  }

  write(parts: Uint8Array[], byteLength: number): void {
    if (this.#writingTo === 'nats') {
      this.#kept.skip();
      this.#nats.write(parts);
      return;
    }
    this.#kept.add(parts, byteLength);
    if (this.#writingTo === 'socket') this.#direct?.socket.write(parts, byteLength);
  }

  probe(): void {
    if (this.#writingTo !== 'socket') return void this.#nats.channel.probe();
    this.#direct?.socket.probe();
    this.#direct?.watch.start();
  }

  close(): void {
    if (this.#state !== 'open') return;
    this.#state = 'closing';
    this.#negotiator.stop();
    if (this.#writingTo === 'socket') {
      this.#tellOverSocket({ type: 'bye', received: this.#received });
      this.#direct?.socket.close();
    } else if (this.#direct) this.dropSocket('the link is closing');
    else this.#closeOverNats();
  }

  abort(): void {
    this.#nats.channel.abort();
  }

  tell(note: Note): void {
    this.#nats.tell(note, this.#kept.first);
  }

  /** The end that accepted the socket then calls `move`, and the other end follows. */
  useSocket(source: SocketSource, knock?: Knock): void {
    const isCurrent = (): boolean => this.#direct?.socket === socket;
    const socket: SocketChannel = new SocketChannel(source, {
      opened() {},
      heard: () => {
        this.events.heard();
        if (this.#writingTo === 'socket') watch.stop();
        else watch.heardOverSocket();
      },
      frame: (frame) => (isNote(frame) ? this.#hear(frame) : this.#deliverAndConfirm(frame)),
      closed: () => {
        if (!isCurrent()) return;
        if (this.#state === 'closing') this.abort();
        else this.dropSocket(socket.failure ?? 'the connection was closed');
      },
    });
    const onCut = (cause: string): void => void (isCurrent() && this.dropSocket(cause));
    const watch = new SocketWatch(socket, this.#nats.channel, onCut, knock);
    this.#direct = { socket, watch };
    watch.start();
  }

  move(): void {
    if (this.#writingTo !== 'nats') return;
    this.tell({ type: 'moving' });
    this.#writingTo = 'neither';
  }

  dropSocket(cause: string): void {
    if (!this.#direct) return;
    const { channel } = this.#nats;
    const kept = this.#kept;
    this.#destroySocket();
    if (this.#writingTo === 'socket') {
      this.#nats.mayHaveArrived(kept.end);
      // Most often the peer has died. What is written from now on is then known to be undelivered.
      channel.pause();
    }
    this.#writingTo = 'nats';
    this.tell({ type: 'back', from: kept.first });
    for (const { parts } of kept.release(kept.end)) this.#nats.write(parts);
    channel.takeOver();
    if (this.#state === 'closing') this.#closeOverNats();
    else if (this.#state === 'open') this.#negotiator.lost?.(cause);
  }

  #deliver(frame: Buffer): void {
    this.#received++;
    this.events.frame(frame);
  }

  #deliverAndConfirm(frame: Buffer): void {
    this.#deliver(frame);
    const unconfirmed = this.#unconfirmed;
    unconfirmed.bytes += frame.length;
    if (++unconfirmed.frames >= CONFIRM_FRAMES || unconfirmed.bytes >= CONFIRM_BYTES) {
      this.#confirm();
    }
  }

  #confirm(): void {
    this.#unconfirmed.frames = this.#unconfirmed.bytes = 0;
    if (this.#state === 'open') this.#tellOverSocket({ type: 'confirm', received: this.#received });
  }

  #tellOverSocket(note: Note): void {
    const bytes = packNote(note);
    this.#direct?.socket.write([bytes], bytes.length);
  }

  #hear(frame: Buffer): void {
    try {
      this.#obey(unpackNote(frame));
    } catch {
      // No release writes such a note, and after it the two ends would disagree on their lanes.
      this.abort();
    }
  }

  #obey(note: Note): void {
    if (note.type === 'bye') this.#end(note.received);
    else if (note.type === 'confirm') this.#confirmed(note.received);
    else if (note.type === 'back') {
      this.dropSocket('the peer gave it up');
      this.#duplicates = this.#received - note.from;
    } else if (note.type === 'moving' && this.#direct) {
      this.move();
      this.#confirm();
    } else if (this.#state === 'open') this.#negotiator.hear(note);
  }

  #confirmed(received: number): void {
    this.#kept.release(received);
    if (this.#writingTo !== 'neither') return;
    this.#writingTo = 'socket';
    this.#nats.channel.standingBy = true;
    this.#direct?.watch.stop();
    for (const { parts, byteLength } of this.#kept.frames) {
      this.#direct?.socket.write(parts, byteLength);
    }
    this.#negotiator.moved?.();
  }

  #closeOverNats(): void {
    if (this.#negotiator.hasPartner) this.tell({ type: 'bye', received: this.#received });
    this.#nats.channel.close();
  }

  #destroySocket(): void {
    this.#direct?.watch.stop();
    this.#direct?.socket.abort();
    this.#direct = undefined;
  }

  #end(firstUndelivered: number): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.#negotiator.stop();
    this.#destroySocket();
    this.#kept.release(this.#kept.end);
    this.#nats.channel.abort();
    this.events.closed(firstUndelivered);
  }
}
