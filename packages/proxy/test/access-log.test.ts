import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { LogOutput, MAX_UNREAD_LENGTH } from '@troupe/shared/log/log-output';
import { createLogger } from '@troupe/shared/log/logger';
import type { LogRecord } from '@troupe/shared/log/record';
import { AccessLog } from '../src/access/access-log.js';
import { LineBatch } from '../src/access/line-batch.js';

function errorLog() {
  const printed: LogRecord[] = [];
  const logger = createLogger('info', (line) => printed.push(JSON.parse(line)));
  const log = new AccessLog('errors', 'proxy-1', logger);
  const add = (status: number, asked = 'POST /') =>
    log.add({ protocol: 'http', asked, application: 'app', route: '/', status, seconds: 0 }, {
      requestId: `id-${status}`,
    } as never);
  return { log, printed, add };
}

describe('the access log', () => {
  it('bounds a flood of one status, counts what it left out, and keeps the others', () => {
    const { log, printed, add } = errorLog();
    for (let n = 0; n < 20_000; n++) add(503);
    add(504);
    log.flush();
    const shown = printed.filter(({ status }) => status === 503).length;
    assert.ok(shown >= 500 && shown < 2000, `${shown}`);
    const [timeout, notice] = printed.slice(-2);
    assert.equal(timeout?.requestId, 'id-504');
    assert.equal(notice?.omitted, 20_000 - shown);
    assert.match(notice.message, /^Left out (\d+) access records: \1 of status 503\.$/);
    assert.equal(log.unsent.takeAll().length, printed.length);
  });

  it('cuts a long path', () => {
    const { printed, add } = errorLog();
    add(500, `GET /${'a'.repeat(16_000)}`);
    assert.ok(printed[0]!.message.length < 400);
  });

  it('holds bounded memory for a reader that stalls, and then counts every line it lost', async () => {
    const stream = new PassThrough();
    const output = new LogOutput(stream, (dropped) => `dropped ${dropped}\n`);
    const batch = new LineBatch((text, count) => output.write(text, count));
    for (let n = 0; n < 50_000; n++) batch.add(`${'x'.repeat(299)}\n`);
    batch.flush();
    assert.ok(stream.writableLength < MAX_UNREAD_LENGTH + 4096);
    let read = '';
    for await (const piece of stream) {
      read += piece;
      if (`${piece}`.includes('dropped')) break;
    }
    const lines = read.trimEnd().split('\n');
    assert.equal(lines.pop(), `dropped ${50_000 - lines.length}`);
  });

  it('writes a turn’s lines together, in pieces that a pipe keeps whole', async () => {
    const writes: [string, number][] = [];
    const batch = new LineBatch((text, count) => writes.push([text, count]));
    const lines = Array.from({ length: 30 }, (_, at) => `${`${at}`.padEnd(299)}\n`);
    for (const line of lines) batch.add(line);
    await setImmediate();
    assert.equal(writes.map(([text]) => text).join(''), lines.join(''));
    assert.deepEqual(
      writes.map(([, count]) => count),
      [13, 13, 4],
    );
  });
});
