import { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/**
 * A request class whose `upgrade` is true only where `isWanted` says so. With an `upgrade` listener,
 * Node.js would otherwise stop parsing at any `Upgrade` header, such as the `h2c` that Java's client
 * sends with every request. Node.js 20 has no `shouldUpgradeCallback`.
 */
export function upgradingOnly(
  isWanted: (request: IncomingMessage) => boolean,
): typeof IncomingMessage {
  return class Request extends IncomingMessage {
    /** `null` until it is decided. The base constructor sets it, so it must have no initializer. */
    declare private upgrades: boolean | null;

    get upgrade(): boolean {
      // The parser sets it before the headers are there, and reads it afterwards.
      this.upgrades ??= this.method === 'CONNECT' || isWanted(this);
      return this.upgrades;
    }

    set upgrade(asked: boolean | null) {
      this.upgrades = asked ? this.upgrades || null : false;
    }
  };
}

/** The response to a request that Node.js has given up for an upgrade, in case it is refused. */
export function responseBeforeUpgrade(request: IncomingMessage, socket: Socket): ServerResponse {
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  response.on('finish', () => socket.destroySoon());
  socket.on('error', destroy).on('end', destroy);
  return response;
}

/** Leaves the socket to its new protocol. */
export function giveUpSocket(response: ServerResponse, socket: Socket): void {
  response.detachSocket(socket);
  socket.off('error', destroy).off('end', destroy);
}

function destroy(this: Socket): void {
  this.destroy();
}
