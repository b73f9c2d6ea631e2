// What one client or one call can do, and must do to nobody else.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { defer, eventually, expectError } from '../../support/index.js';
import { planned } from './planned-changes.js';
import type { Step } from './step.js';

const UPLOAD_BYTES = 8 << 20;
const EACH_KIND = 3;
const ODD_STATUSES = { file: 400, status: 500, text: 500, cycle: 500 };

function post(url: string, path: string, body: string | Buffer, length = body.length): Socket {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  defer(() => socket.destroy());
  socket.write(`POST ${path} HTTP/1.1\r\nhost: x\r\nconnection: close\r\n`);
  socket.write(`content-type: application/json\r\ncontent-length: ${length}\r\n\r\n`);
  socket.write(body);
  return socket;
}

async function stalledUpload(url: string): Promise<void> {
  const socket = post(url, '/unary', Buffer.alloc(UPLOAD_BYTES - 1), UPLOAD_BYTES);
  assert.match(await text(socket), /^HTTP\/1.1 408/);
}

async function tricklingUpload(url: string): Promise<void> {
  const socket = post(url, '/unary', ' ', UPLOAD_BYTES);
  const trickle = setInterval(() => socket.write(' '), 200);
  const [answer] = await once(socket, 'data').finally(() => clearInterval(trickle));
  assert.match(String(answer), /^HTTP\/1.1 408/);
}

/** Pauses for less than the send timeout, again and again, and must get every byte. */
async function slowReader(url: string, id: string): Promise<void> {
  const body = JSON.stringify({ id, chunks: 320 });
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`${url}/flood`, { method: 'POST', headers, body });
  let bytes = 0;
  for await (const { length } of response.body!) {
    if (bytes >> 22 !== (bytes + length) >> 22) await sleep(1000);
    bytes += length;
  }
  assert.equal(bytes, 320 << 16);
}

export const ABUSES: Step[] = [
  planned('slow and stalled clients', async ({ rig, traffic, random }) => {
    const { url } = random.pick(rig.proxies);
    const ids = Array.from({ length: EACH_KIND }, (_, at) => `unread${traffic.sent}-${at}`);
    for (const id of ids) post(url, '/flood', JSON.stringify({ id, chunks: 1e6 }));
    await Promise.all([
      ...ids.flatMap(() => [stalledUpload(url), tricklingUpload(url)]),
      slowReader(url, `slow${traffic.sent}`),
      eventually(() => ids.every((id) => rig.whoRan('flooded', id))),
    ]);
  }),

  planned('hostile errors', async ({ rig }) => {
    const headers = { 'content-type': 'application/json' };
    for (const { url } of rig.proxies) {
      for (const [kind, status] of Object.entries(ODD_STATUSES)) {
        for (const nested of [false, true]) {
          const body = JSON.stringify({ kind, nested });
          await expectError(fetch(`${url}/odd`, { method: 'POST', headers, body }), status);
        }
      }
    }
  }),
];
