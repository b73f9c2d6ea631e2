// TLS 1.3 with a pre-shared key, and no certificate at either end.

import { once } from 'node:events';
import { connect as connectPlainly, type OnReadOpts, type Socket } from 'node:net';
import {
  connect,
  createSecureContext,
  type SecureContext,
  type SecureContextOptions,
} from 'node:tls';
import type { Offer } from './notes.js';

/** With no authority to trust, no certificate passes, and Node.js does not load its own list. */
export const TLS_OPTIONS: SecureContextOptions = {
  minVersion: 'TLSv1.3',
  ciphers: 'TLS_AES_128_GCM_SHA256',
  ca: [],
};

const KNOCK_TIMEOUT_MS = 3000;

let secureContext: SecureContext | undefined;

export function dialOffer({ host, port, ticket, key }: Offer, onread: OnReadOpts): Socket {
  secureContext ??= createSecureContext(TLS_OPTIONS);
  const options = {
    host,
    port,
    onread,
    secureContext,
    pskCallback: () => ({ identity: ticket, psk: Buffer.from(key, 'hex') }),
    // A server may ignore the key and answer with a certificate. Set here, this refuses it even
    // under NODE_TLS_REJECT_UNAUTHORIZED=0.
    rejectUnauthorized: true,
    checkServerIdentity: () => undefined,
  };
  return connect(options).setNoDelay();
}

/** Whether the offer's machine can be reached. Its kernel answers even for a blocked process. */
export async function knock({ host, port }: Offer): Promise<boolean> {
  const socket = connectPlainly({ host, port, timeout: KNOCK_TIMEOUT_MS }).unref();
  // If this process was blocked itself, the answer is read only after the timer has fired.
  socket.on('timeout', () => setImmediate(() => socket.destroy(new Error('No answer'))));
  socket.on('error', () => {});
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
