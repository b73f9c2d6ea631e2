interface Frame {
  parts: Uint8Array[];
  byteLength: number;
}

/** The frames that a socket has been given and its peer has not confirmed, in case it is cut. */
export class KeptFrames {
  /** The link's number for the oldest of them. With none, it is the next frame's. */
  first = 0;
  bytes = 0;
  readonly frames: Frame[] = [];

  /** The number of frames that the link has written, on any lane. */
  get end(): number {
    return this.first + this.frames.length;
  }

  add(parts: Uint8Array[], byteLength: number): void {
    this.frames.push({ parts, byteLength });
    this.bytes += byteLength;
  }

  /** Counts a frame that went over NATS, which keeps its own. None may be kept at the time. */
  skip(): void {
    this.first++;
  }

  /** Lets go of the frames numbered below `count`, and returns them. */
  release(count: number): Frame[] {
    const released = this.frames.splice(0, count - this.first);
    this.first += released.length;
    for (const { byteLength } of released) this.bytes -= byteLength;
    return released;
  }
}
