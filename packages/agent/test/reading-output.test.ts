import assert from 'node:assert/strict';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { inspect } from 'node:util';
import { RECORD_MARK } from '@troupe/protocol/agent/messages';
import { createLogger } from '@troupe/shared/log/logger';
import type { LogRecord } from '@troupe/shared/log/record';
import { Redactor, redact } from '@troupe/shared/log/redactor';
import { readOutput } from '../src/output/output-reader.js';

const fields = { application: 'default', deployment: 'Model', replica: 'Model-1', node: 'a' };

function replica(secrets: string[] = []) {
  const child = {
    stdout: new PassThrough(),
    stderr: new PassThrough(),
    exitCode: null as number | null,
  };
  const records: LogRecord[] = [];
  const redactor = new Redactor(secrets);
  const output = readOutput(child, { fields, redactor, onRecord: (each) => records.push(each) });
  const log = createLogger('debug', (line) => child.stdout.write(RECORD_MARK + line));
  async function exit() {
    child.exitCode = 1;
    await Promise.all([child.stdout, child.stderr].map((pipe) => once(pipe.end().resume(), 'end')));
    return records.map(({ message }) => message);
  }
  return { ...child, ...output, records, log, exit };
}

describe('reading a replica’s output', () => {
  it('tells records from plain text, however the bytes are split', async () => {
    const { stdout, stderr, records, exit } = replica();
    const record = '{"level":"error","time":5,"requestId":"r1","n":1,"message":"größe"}';
    const text = `{"level":"error"}\r\n\nloading…${RECORD_MARK}${record}\nunfinished`;
    for (const byte of Buffer.from(text)) stdout.write(Buffer.of(byte));
    stderr.write('careful\n');
    await exit();
    assert.deepEqual(records.map(({ level, message }) => `${level} ${message}`).sort(), [
      'error größe',
      'info loading…',
      'info unfinished',
      'info {"level":"error"}',
      'warn careful',
    ]);
    assert.deepEqual(
      records.find(({ level }) => level === 'error'),
      { ...fields, time: 5, level: 'error', requestId: 'r1', n: 1, message: 'größe' },
    );
  });

  it('lets no field of the user’s change when, where or at what level a line was written', async () => {
    const { log, records, exit } = replica();
    log.warn('hello', { level: 'loud', time: 'noon', replica: 'other', stack: 7 });
    await exit();
    const { time, ...rest } = records[0]!;
    assert.equal(typeof time, 'number');
    assert.deepEqual(rest, { ...fields, level: 'warn', message: 'hello' });
  });

  it('cuts long lines, and keeps their level and request id', async () => {
    const { log, stdout, records, exit } = replica();
    log.error('"\u0001'.repeat(100_000), { requestId: 'r1' });
    log.info('wide', { big: 'x'.repeat(50_000), small: 1 });
    stdout.write(`${'y'.repeat(1_000_000)}\nnext\n`);
    const messages = await exit();
    assert.ok(records.every((record) => record.message.length < 17_000));
    assert.deepEqual([records[0]!.level, records[0]!.requestId], ['error', 'r1']);
    assert.deepEqual([records[1]!.small, records[1]!.omittedFields], [1, 1]);
    assert.match(messages[2]!, /^y+… \[cut\]$/);
    assert.equal(messages[3], 'next');
  });

  it('counts what it drops of a flood, and spares errors and the last lines', async () => {
    const { log, stdout, exit, lastWords } = replica();
    const lines = (from: number) => Array.from({ length: 15_000 }, (_, n) => `line ${from + n}\n`);
    stdout.write(lines(0).join(''));
    log.error('it broke');
    stdout.write(lines(15_000).join(''));
    const messages = await exit();
    const dropped = messages.reduce(
      (sum, m) => sum + Number(/^Dropped (\d+)/.exec(m)?.[1] ?? 0),
      0,
    );
    assert.ok(dropped > 0);
    assert.equal(messages.filter((message) => message.startsWith('line')).length + dropped, 30_000);
    assert.ok(messages.includes('it broke'));
    assert.equal(messages.at(-1), 'line 29999');
    assert.match(lastWords(), /line 29998\nline 29999$/);
  });

  it('stops reading a larger flood for a while, then reads on', async () => {
    const { stdout } = replica();
    const paused = once(stdout, 'pause');
    stdout.write('\n'.repeat(42_000));
    await paused;
    await once(stdout, 'resume');
    assert.equal(stdout.isPaused(), false);
  });

  it('finds the last words above a native stack trace', async () => {
    const { stderr, exit, lastWords } = replica();
    stderr.write(`FATAL ERROR: out of memory\n${' 1: 0xb78db3 node::Abort() [node]\n'.repeat(30)}`);
    await exit();
    assert.equal(lastWords(), 'FATAL ERROR: out of memory');
  });
});

describe('hiding env values', () => {
  it('hides them in messages, fields, stacks, plain text and last words', async () => {
    const [password, pem] = ['hunter"2\\ &more', 'BEGIN KEY\nc2VjcmV0a2V5\nEND KEY'];
    const { log, stderr, records, exit, lastWords } = replica([password, pem, '12345678']);
    log.error(JSON.stringify({ password }), { stack: password, deep: [{ [password]: 12345678 }] });
    log.info(`${inspect({ password, pem })} ?p=${encodeURIComponent(password)}`);
    stderr.write(`${pem}\n${password.repeat(20_000)}\n${'x'.repeat(16_380)}${password}\n`);
    await exit();
    assert.equal(records.length, 7);
    const seen = JSON.stringify(records.map(({ time, ...rest }) => rest)) + lastWords();
    assert.doesNotMatch(seen, /hunt|c2VjcmV0|12345678/);
  });

  it('leaves ids, the record’s structure and short values alone', async () => {
    const { log, records, exit } = replica(['default', 'message', '","time', 'abcdef', 'true']);
    log.info('true by default', { requestId: 'abcdef-1' });
    await exit();
    const { time, ...rest } = records[0]!;
    const message = 'true by [redacted]';
    assert.deepEqual(rest, { ...fields, level: 'info', requestId: 'abcdef-1', message });
  });

  it('hides the whole of a value that contains another', () => {
    assert.equal(redact('a secret-and-more', ['secret', 'secret-and-more']), 'a [redacted]');
  });
});
