import type { Socket } from 'node:net';

const MAX_STRANGERS = 256;
/** Seconds are counted one by one, so that a call which blocks this process takes only one. */
const HANDSHAKE_SECONDS = 10;

/** A TLS socket and the plain one under it are two objects, with the same two ends. */
function peerOf({ remoteAddress, remotePort }: Socket): string {
  return `${remoteAddress} ${remotePort}`;
}

/**
 * The connections that have not yet shown a key. When there are too many, the oldest goes: refusing
 * the newest would let idle connections shut routers out.
 */
export class Strangers {
  readonly #byPeer = new Map<string, { socket: Socket; timer: NodeJS.Timeout }>();

  add(socket: Socket): void {
    const peer = peerOf(socket);
    this.#dismiss(peer);
    const [oldest] = this.#byPeer.keys();
    if (this.#byPeer.size >= MAX_STRANGERS) this.#dismiss(oldest as string);
    let seconds = 0;
    const tick = (): void => {
      if (++seconds >= HANDSHAKE_SECONDS) this.#dismiss(peer);
    };
    const timer = setInterval(tick, 1000).unref();
    this.#byPeer.set(peer, { socket, timer });
    socket.once('close', () => this.#byPeer.get(peer)?.socket === socket && this.#forget(peer));
  }

  remove(socket: Socket): void {
    this.#forget(peerOf(socket));
  }

  dismissAll(): void {
    for (const peer of this.#byPeer.keys()) this.#dismiss(peer);
  }

  #dismiss(peer: string): void {
    this.#byPeer.get(peer)?.socket.destroy();
    this.#forget(peer);
  }

  #forget(peer: string): void {
    clearInterval(this.#byPeer.get(peer)?.timer);
    this.#byPeer.delete(peer);
  }
}
