import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { type ClientOptions, WebSocket } from 'ws';
import { type Cluster, defer, eventually } from '../support/index.js';

export interface SocketOptions extends ClientOptions {
  protocols?: string[];
}

/** An ordinary `ws` client that keeps what it is sent: text as strings, and binary as buffers. */
export class SocketClient {
  readonly messages: (string | Buffer)[] = [];
  readonly closed: Promise<{ code: number; reason: string }>;
  response!: IncomingMessage;

  private constructor(readonly ws: WebSocket) {
    defer(() => ws.terminate());
    ws.on('error', () => {});
    ws.on('upgrade', (response) => {
      this.response = response;
    });
    ws.on('message', (data: Buffer, isBinary) => this.messages.push(isBinary ? data : `${data}`));
    this.closed = new Promise((resolve) =>
      ws.on('close', (code, reason) => resolve({ code, reason: `${reason}` })),
    );
  }

  /** Rejects with the status and the body of an HTTP answer. */
  static async open(url: string, { protocols, ...options }: SocketOptions = {}) {
    const client = new SocketClient(new WebSocket(url, protocols, options));
    await new Promise((resolve, reject) => {
      client.ws.on('open', resolve).on('error', reject);
      client.ws.on('unexpected-response', (_request, response) => {
        text(response).then((body) => reject(new Error(`${response.statusCode} ${body}`)), reject);
      });
    });
    return client;
  }

  get socket(): Socket {
    return this.response.socket;
  }

  async ask(message: string | Uint8Array): Promise<string | Buffer | undefined> {
    this.ws.send(message);
    await once(this.ws, 'message');
    return this.messages.at(-1);
  }

  async received(count: number): Promise<(string | Buffer)[]> {
    await eventually(() => this.messages.length >= count, { what: `${count} messages` });
    return this.messages;
  }

  /** Waits for a line of the log about this socket. */
  async logged(cluster: Cluster, pattern: RegExp): Promise<void> {
    const id = this.response.headers['x-request-id'];
    await eventually(
      () =>
        cluster.logs.some(({ requestId, message }) => requestId === id && pattern.test(message)),
      { what: `${pattern} in the log of ${id}` },
    );
  }
}
