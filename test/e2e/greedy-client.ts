// Clients that stall, trickle or never read, for the cluster of test/apps/greedy.yaml.
import { once } from 'node:events';
import { type ClientHttp2Stream, connect as connectHttp2 } from 'node:http2';
import { connect, type Socket } from 'node:net';
import { status } from '@grpc/grpc-js';
import { Call, toValue } from '../../packages/proxy/test/bento-messages.js';
import { type Cluster, defer } from '../support/index.js';

export const MIB = 2 ** 20;
export const BYTES = { 'content-type': 'application/octet-stream' };

type Fields = Record<string, string | number>;

export function head(path: string, length: number, fields: Fields = {}): string {
  const all = {
    host: 'test',
    'content-type': 'application/json',
    'content-length': length,
    ...fields,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return `POST ${path} HTTP/1.1\r\n${lines.join('')}\r\n`;
}

export function post(path: string, input: unknown, fields?: Fields): string {
  const body = JSON.stringify(input);
  return head(path, body.length, fields) + body;
}

/** Sends the parts on a new connection, and reads nothing. */
export function send(cluster: Cluster, ...parts: (string | Uint8Array)[]): Socket {
  const socket = connect(Number(new URL(cluster.url).port), '127.0.0.1').pause();
  defer(() => socket.destroy());
  socket.on('error', () => {});
  for (const part of parts) socket.write(part);
  return socket;
}

/** All that arrives until the connection ends, however it does. */
export function readAll(socket: Socket): Promise<string> {
  let text = '';
  socket.on('data', (data) => (text += data.toString('latin1'))).resume();
  return new Promise((resolve) => socket.on('close', () => resolve(text)));
}

/** Writes a byte every 50 ms. */
export function trickle(stream: Socket | ClientHttp2Stream): void {
  const timer = setInterval(() => stream.writable && stream.write('a'), 50);
  defer(() => clearInterval(timer));
}

/** Opens a gRPC call on a new connection, and sends and reads nothing. */
export function openGrpc(cluster: Cluster, fields: Fields = {}): ClientHttp2Stream {
  const session = connectHttp2(`http://${cluster.grpcAddress}`).on('error', () => {});
  defer(() => session.destroy());
  const headers = { ':method': 'POST', ':path': Call.path, 'content-type': 'application/grpc' };
  return session.request({ ...headers, ...fields }).on('error', () => {});
}

export function prefix(length: number, compressed = false): Buffer {
  const bytes = Buffer.from([Number(compressed), 0, 0, 0, 0]);
  bytes.writeUInt32BE(length, 1);
  return bytes;
}

export function grpcMessage(api_name: string, input: unknown): Buffer {
  const message = Call.requestSerialize({ api_name, json: toValue(input) });
  return Buffer.concat([prefix(message.length), message]);
}

export async function grpcStatus(stream: ClientHttp2Stream): Promise<string> {
  const [headers] = await once(stream.resume(), 'response');
  const [final] = 'grpc-status' in headers ? [headers] : await once(stream, 'trailers');
  return `${status[final['grpc-status']]}: ${decodeURI(final['grpc-message'])}`;
}

/** An Open Inference request for a binary reply of that many megabytes. */
export function growBy(megabytes: number): object {
  return {
    inputs: [{ name: 'x', datatype: 'UINT8', shape: [1], data: [megabytes] }],
    parameters: { binary_data_output: true },
  };
}
