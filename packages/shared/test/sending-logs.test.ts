import assert from 'node:assert/strict';
import { UnsentLog } from '../src/log/unsent-log.js';

function logOf(count: number) {
  const log = new UnsentLog();
  const records = Array.from({ length: count }, (_, time) => ({
    time,
    level: 'info' as const,
    message: 'x'.repeat(1000),
  }));
  for (const record of records) log.add(record);
  return { log, records };
}

describe('sending logs to the controller', () => {
  it('sends one bounded batch at a time, and in the end every record in order', () => {
    const { log, records } = logOf(3000);
    const sent = [];
    do {
      const batch = log.nextBatch(false);
      assert.ok(JSON.stringify(batch).length < 2 ** 20);
      const meanwhile = log.nextBatch(false);
      assert.deepEqual([meanwhile, log.confirm(meanwhile), log.confirm(batch)], [[], false, true]);
      sent.push(...batch);
    } while (log.isBehind);
    assert.deepEqual(sent, records);
  });

  it('sends an unconfirmed batch again on a new link', () => {
    const { log, records } = logOf(3);
    assert.deepEqual([log.nextBatch(false), log.nextBatch(true)], [records, records]);
  });

  it('puts all the rest in the last report', () => {
    const { log, records } = logOf(3000);
    assert.deepEqual([...log.nextBatch(false), ...log.takeAll()], records);
  });
});
