// Load for the live suite. It shares the machine with the server, so it sends one ready-made frame
// on bare sockets: a WebSocket library here would cost as much as the server that it measures.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { SMALL_JSON } from './wrk.js';

const OPENING_AT_ONCE = 50;
const PIECE = randomBytes(2 ** 20);
const [TEXT, PING, PONG, MASKED] = [0x81, 0x89, 0x8a, 0x80];
const MASK = Buffer.of(1, 2, 3, 4);
const PAYLOAD = Buffer.from(SMALL_JSON);
const SENT = Buffer.concat([
  Buffer.of(TEXT, MASKED | PAYLOAD.length),
  MASK,
  PAYLOAD.map((byte, at) => byte ^ (MASK[at % 4] as number)),
]);
const ECHOED = Buffer.concat([Buffer.of(TEXT, PAYLOAD.length), PAYLOAD]);
const PONG_FRAME = Buffer.concat([Buffer.of(PONG, MASKED), MASK]);

/** A WebSocket with one message in flight at most. A wrong echo, or a close, ends the run. */
export class EchoSocket {
  #onEcho: () => void = () => {};
  #unread: Buffer | undefined;

  private constructor(private readonly socket: Socket) {
    socket.setNoDelay().on('data', (bytes: Buffer) => this.#read(bytes));
  }

  static async open(url: string): Promise<EchoSocket> {
    const headers = {
      connection: 'upgrade',
      upgrade: 'websocket',
      'sec-websocket-version': '13',
      'sec-websocket-key': randomBytes(16).toString('base64'),
    };
    const asking = request(`${url}/echo`, { headers, agent: false }).end();
    asking.on('response', ({ statusCode }) => asking.destroy(new Error(`It gave ${statusCode}.`)));
    const [, socket] = await once(asking, 'upgrade');
    return new EchoSocket(socket);
  }

  /** Sends a message after each echo, at least one, and gives their number. */
  echoUntil(deadline: number): Promise<number> {
    return new Promise((resolve) => {
      let echoes = 0;
      this.#onEcho = () => {
        echoes++;
        if (performance.now() < deadline) this.socket.write(SENT);
        else resolve(echoes);
      };
      this.socket.write(SENT);
    });
  }

  /** A reset leaves no port in TIME_WAIT, of which a few rounds would use up all. */
  close(): void {
    this.socket.resetAndDestroy();
  }

  #read(read: Buffer): void {
    let bytes = this.#unread ? Buffer.concat([this.#unread, read]) : read;
    while (bytes.length >= 2 && bytes.length >= 2 + (bytes[1] as number)) {
      const frame = bytes.subarray(0, 2 + (bytes[1] as number));
      bytes = bytes.subarray(frame.length);
      if (frame.equals(ECHOED)) this.#onEcho();
      else if (frame[0] === PING) this.socket.write(PONG_FRAME);
      else throw new Error(`A socket was sent the wrong frame: ${frame.toString('hex')}`);
    }
    this.#unread = bytes.length > 0 ? bytes : undefined;
  }
}

/** Each has echoed one message, so its handler is running. */
export async function openSockets(url: string, count: number): Promise<EchoSocket[]> {
  const sockets: EchoSocket[] = [];
  let begun = 0;
  const openInTurn = async (): Promise<void> => {
    while (begun++ < count) {
      const socket = await EchoSocket.open(url);
      await socket.echoUntil(0);
      sockets.push(socket);
    }
  };
  await Promise.all(Array.from({ length: OPENING_AT_ONCE }, openInTurn));
  return sockets;
}

export async function echoesPerSecond(sockets: EchoSocket[], seconds: number): Promise<number> {
  const began = performance.now();
  const counts = await Promise.all(sockets.map((each) => each.echoUntil(began + seconds * 1000)));
  return (1000 * counts.reduce((sum, count) => sum + count)) / (performance.now() - began);
}

/** One chunked upload, which goes on for that long. */
export async function uploadedMiBPerSecond(url: string, seconds: number): Promise<number> {
  const began = performance.now();
  const upload = request(url, { method: 'POST', agent: false });
  const answered = once(upload, 'response');
  let sentMiB = 0;
  for (; performance.now() - began < seconds * 1000; sentMiB++) {
    if (!upload.write(PIECE)) await once(upload, 'drain');
  }
  upload.end();
  const counted = await text((await answered)[0]);
  if (Number(counted) !== sentMiB * PIECE.length) throw new Error(`The upload gave ${counted}.`);
  return (1000 * sentMiB) / (performance.now() - began);
}
