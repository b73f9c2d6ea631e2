import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { defer } from './cleanup.js';
import { freePort } from './ports.js';

/** On loopback, but on no interface: a replica announces it, and listens on 127.0.0.1. */
export const FORWARDED_HOST = '127.0.0.2';

/** Stands between routers and the direct port of one replica, as a firewall that forwards it. */
export class Firewall {
  /** The connections that it has taken. */
  connections = 0;
  droppedBytes = 0;
  /** All that it has passed on, as Latin-1, if it was asked to record. */
  recorded: string | undefined;
  #isDropping = false;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (socket) => this.#take(socket));

  private constructor(readonly port: number) {}

  static async start(): Promise<Firewall> {
    const firewall = new Firewall(await freePort());
    await once(firewall.#server.listen(firewall.port, FORWARDED_HOST), 'listening');
    defer(() => {
      firewall.refuse();
      firewall.reset();
    });
    return firewall;
  }

  /** For the agent. */
  get flags(): string[] {
    return ['--direct-host', FORWARDED_HOST, '--direct-ports', `${this.port}-${this.port}`];
  }

  /** What is sent vanishes, on present connections for good and on new ones until `allow`. */
  drop(): void {
    this.#isDropping = true;
    for (const socket of this.#sockets) this.#swallow(socket);
  }

  allow(): void {
    this.#isDropping = false;
  }

  /** Resets the present connections at both ends. */
  reset(): void {
    for (const socket of this.#sockets) socket.resetAndDestroy();
    this.#sockets.clear();
  }

  /** Takes no more connections. */
  refuse(): void {
    this.#server.close();
  }

  #take(router: Socket): void {
    this.connections++;
    this.#track(router);
    if (this.#isDropping) return void this.#swallow(router);
    const replica = this.#track(connect({ host: '127.0.0.1', port: this.port, noDelay: true }));
    router.pipe(replica).pipe(router);
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket));
    return socket.on('data', (bytes) => {
      if (this.recorded !== undefined) this.recorded += bytes.toString('latin1');
    });
  }

  #swallow(socket: Socket): void {
    socket.unpipe().removeAllListeners('data');
    socket.on('data', ({ length }) => (this.droppedBytes += length)).resume();
  }
}
