import assert from 'node:assert/strict';
import type { LogRecord } from '@troupe/shared/log/record';
import { LogBuffer } from '../src/observe/log-buffer.js';

const CAPACITY_BYTES = 1 << 20;

function line(replica: string, message: string, more = {}): LogRecord {
  return { time: 0, level: 'info', replica, message, ...more };
}

function read(buffer: LogBuffer, query: Record<string, string> = {}) {
  const { records, cursor } = buffer.read(new URLSearchParams(query));
  return { messages: records.map(({ message }) => message), cursor };
}

describe('the log buffer', () => {
  it('gives the newest lines that match, in the order they were written', () => {
    const buffer = new LogBuffer();
    buffer.add([line('a', '1', { time: 1 }), line('a', '3', { time: 3, requestId: 'r' })]);
    buffer.add([line('b', '2', { time: 2, requestId: 'r' })]);
    assert.deepEqual(read(buffer).messages, ['1', '2', '3']);
    assert.deepEqual(read(buffer, { requestId: 'r' }).messages, ['2', '3']);
    assert.deepEqual(read(buffer, { replica: 'a', limit: '1' }).messages, ['3']);
    assert.throws(() => read(buffer, { limit: '-1' }), { status: 400, message: /"limit"/ });
  });

  it('pages from a cursor with no gap and no repeat', () => {
    const buffer = new LogBuffer();
    buffer.add([line('a', 'old')]);
    let { cursor } = read(buffer, { limit: '0' });
    buffer.add(['1', '2', '3'].flatMap((message) => [line('a', message), line('b', 'noise')]));
    for (const expected of [['1', '2'], ['3'], []]) {
      const page = read(buffer, { after: cursor, replica: 'a', limit: '2' });
      assert.deepEqual(page.messages, expected);
      cursor = page.cursor;
    }
  });

  it('starts from its first line for the cursor of an earlier controller', () => {
    const [earlier, later] = [new LogBuffer(), new LogBuffer()];
    earlier.add([line('a', '1'), line('a', '2')]);
    later.add([line('a', '3')]);
    assert.deepEqual(read(later, { after: read(earlier).cursor }).messages, ['3']);
  });

  it('takes the room that a flood needs from the flood', () => {
    const buffer = new LogBuffer(CAPACITY_BYTES);
    buffer.add([line('crashed', 'last words')]);
    for (let n = 0; n < 50_000; n++) buffer.add([line('loud', `${n}`)]);
    const { messages } = read(buffer, { limit: '10000' });
    assert.ok(messages.length < CAPACITY_BYTES / 256);
    assert.deepEqual([messages[0], messages.at(-1)], ['last words', '49999']);
  });

  it('finds a request by its whole id or its first 8 characters, however far back', () => {
    const buffer = new LogBuffer();
    buffer.add([line('a', 'ran', { requestId: '0123abcd-ffff' })]);
    buffer.addAccess([line('a', 'answered', { requestId: '0123abcd-ffff', status: 504 })]);
    for (let n = 0; n < 2000; n++) buffer.add([line('a', 'noise', { requestId: n })]);
    for (const requestId of ['0123abcd-ffff', '0123abcd'])
      assert.deepEqual(read(buffer, { requestId }).messages, ['ran', 'answered']);
    assert.deepEqual(read(buffer, { requestId: '0123' }).messages, []);
  });

  it('pages through output and access records as one log', () => {
    const buffer = new LogBuffer();
    for (let n = 0; n < 7; n++) buffer[n % 3 ? 'add' : 'addAccess']([line('a', `${n}`)]);
    assert.deepEqual(read(buffer, { limit: '4' }).messages, ['3', '4', '5', '6']);
    let cursor = 'start';
    for (const expected of ['012', '345', '6', '']) {
      const page = read(buffer, { after: cursor, limit: '3' });
      assert.equal(page.messages.join(''), expected);
      cursor = page.cursor;
    }
  });

  it('loses no output, and no rarer status, to a flood of access records', () => {
    const buffer = new LogBuffer(CAPACITY_BYTES);
    for (let n = 0; n < 3000; n++) buffer.add([line('a', 'output')]);
    buffer.addAccess([line('a', 'timed out', { status: 504 })]);
    for (let n = 0; n < 20_000; n++) buffer.addAccess([line('a', 'shed', { status: 503 })]);
    const { messages } = read(buffer, { limit: '10000' });
    assert.equal(messages.indexOf('timed out'), 3000);
    assert.ok(messages.length < 5000);
  });

  it('forgets the oldest replicas when very many have come and gone', () => {
    const buffer = new LogBuffer(CAPACITY_BYTES);
    for (let n = 0; n < 20_000; n++) buffer.add([line(`r${n}`, `${n}`)]);
    const { messages } = read(buffer, { limit: '10000' });
    assert.ok(messages.length > 1000 && messages.length < CAPACITY_BYTES / 256);
    assert.equal(messages.at(-1), '19999');
  });
});
