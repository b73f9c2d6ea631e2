import type { NatsChannel } from '../nats/nats-channel.js';
import { type Note, packNote } from './notes.js';

/** A link's NATS channel. Notes count as frames there, so its numbers are not the link's. */
export class NatsLane {
  #written = 0;
  /** The link's number for a frame that was written since the last note, less the channel's. */
  #offset = 0;
  /** The link's frames below this may have arrived, whatever the channel says. */
  #floor = 0;

  constructor(readonly channel: NatsChannel) {}

  write(parts: Uint8Array[]): void {
    this.#written++;
    this.channel.write(parts);
  }

  /** `next` is the link's number for the frame that will follow the note. */
  tell(note: Note, next: number): void {
    this.mayHaveArrived(next);
    this.#offset = next - (this.#written + 1);
    this.write([packNote(note)]);
  }

  mayHaveArrived(count: number): void {
    this.#floor = Math.max(this.#floor, count);
  }

  /** The link's first undelivered frame, given the channel's. */
  translate(firstUndelivered: number): number {
    return Math.max(this.#floor, firstUndelivered + this.#offset);
  }
}
