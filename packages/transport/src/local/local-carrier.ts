import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer, Socket } from 'node:net';
import { join } from 'node:path';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { Carrier, Channel, ChannelEvents, MakeChannel } from '../channel.js';
import { SocketChannel } from './socket-channel.js';
import { checkSocketFolder, restoreSocketFolder } from './socket-folder.js';

export { makeSocketFolder } from './socket-folder.js';

const RESTORE_PERIOD_MS = 500;

/**
 * Unix sockets in one folder, each named by its address. A tmp cleaner may remove any of them, or
 * the folder. Open links outlive that, and each listener puts its own socket back.
 */
export class LocalCarrier implements Carrier {
  readonly downMs = 0;
  fault: string | undefined;

  constructor(
    private readonly folder: string,
    private readonly log: Logger,
  ) {}

  dial(address: string, events: ChannelEvents): Channel {
    try {
      const isThere = checkSocketFolder(this.folder);
      this.fault = undefined;
      const path = join(this.folder, address);
      if (isThere) return new SocketChannel((onread) => connect({ path, onread }), events);
    } catch (error) {
      this.#report(error);
    }
    // Closes as a dial to nobody does: soon, with nothing delivered.
    return new SocketChannel(new Socket().destroy(), events);
  }

  async listen(address: string, accept: (make: MakeChannel) => void): Promise<() => void> {
    // Exclusive, or in a proxy worker the primary process would own the socket.
    const options = { path: join(this.folder, address), exclusive: true };
    const server = createServer((socket) => accept((events) => new SocketChannel(socket, events)));
    restoreSocketFolder(this.folder);
    await once(server.listen(options), 'listening');
    server.on('error', (error) => this.#report(error));

    const restore = (): void => {
      try {
        restoreSocketFolder(this.folder);
        if (existsSync(options.path)) {
          this.fault = undefined;
          return;
        }
        if (server.listening) this.log.warn(`${options.path} was removed; making it again`);
        server.close().listen(options);
      } catch (error) {
        this.#report(error);
      }
    };
    const timer = setInterval(restore, RESTORE_PERIOD_MS).unref();
    return () => {
      clearInterval(timer);
      server.close();
    };
  }

  vouch(): () => void {
    return () => {};
  }

  async close(): Promise<void> {}

  #report(error: unknown): void {
    const fault = `The socket folder cannot be used: ${messageOf(error)}`;
    if (fault !== this.fault) this.log.error(fault);
    this.fault = fault;
  }
}
