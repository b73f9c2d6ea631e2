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

  it('forgets the oldest replicas when very many have come and gone', () => {
    const buffer = new LogBuffer(CAPACITY_BYTES);
    for (let n = 0; n < 20_000; n++) buffer.add([line(`r${n}`, `${n}`)]);
    const { messages } = read(buffer, { limit: '10000' });
    assert.ok(messages.length > 1000 && messages.length < CAPACITY_BYTES / 256);
    assert.equal(messages.at(-1), '19999');
  });
});
