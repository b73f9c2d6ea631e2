import assert from 'node:assert/strict';
import { withJobDefaults } from '@troupe/protocol/jobs/settings';
import {
  cancelled,
  failed,
  failureOf,
  interrupted,
  mustRunAlone,
  postponed,
  putBack,
  retried,
  type Submission,
  submitted,
  succeeded,
} from '../src/jobs/job-moves.js';
import { fieldOf, isJobId, isReadable, queueOf, recordOf, toJob } from '../src/jobs/job-record.js';
import type { Entry, Move } from '../src/jobs/job-store.js';
import { bytes } from './stores.js';

const T = 1_800_000_000_000;
const field = { application: 'shop', deployment: 'Cart', method: 'expire' };

const submit = (changes: Partial<Submission> = {}): Entry =>
  submitted(
    {
      field,
      settings: withJobDefaults({ retries: 2 }, 1),
      isActor: true,
      submitter: { requestId: 'r', key: 'ada' },
      input: bytes('input'),
      isValidated: true,
      dueAt: T + 5,
      idempotency: { key: 'k', fingerprint: 'f' },
      ...changes,
    },
    T,
  ).entry;
const taken = (entry: Entry): Entry => ({ ...entry, status: 'running', stamp: 'replica:1' });
const broke = failureOf(500, 'It broke.');
const summary = ({ entry }: Move) => {
  const { attempts, failures } = recordOf(entry);
  return [entry.status, entry.time - T, attempts, failures];
};

describe("a job's moves", () => {
  it('double the backoff, add up to a quarter, and end when the retries are used', () => {
    const first = failed(taken(submit()), broke, T, 0);
    const second = failed(taken(first.entry), broke, T, 1);
    const third = failed(taken(second.entry), broke, T, 0);
    assert.deepEqual([first, second, third].map(summary), [
      ['queued', 1000, 1, 1],
      ['queued', 2500, 2, 2],
      ['failed', 86_400_000, 3, 3],
    ]);
    assert.deepEqual(summary(retried(third.entry, T)), ['queued', 0, 3, 0]);
  });

  it('hold the backoff to five minutes, however many attempts have failed', () => {
    let entry = submit({ settings: withJobDefaults({ retries: 2000 }, 1) });
    for (let count = 0; count < 1100; count++) ({ entry } = failed(taken(entry), broke, T, 1));
    assert.equal(entry.time - T, 300_000);
  });

  it('end at once on a 4xx', () => {
    assert.equal(failed(taken(submit()), failureOf(410, 'Gone.'), T, 0).entry.status, 'failed');
  });

  it('use no retry for an interruption, and no attempt for a job that never began', () => {
    const running = taken(submit());
    assert.deepEqual(summary(interrupted(running, T + 9)), ['queued', 5, 1, 0]);
    assert.deepEqual(summary(putBack(running, T + 9)), ['queued', 5, 0, 0]);
    assert.deepEqual(summary(cancelled(submit(), T)), ['cancelled', 86_400_000, 0, 0]);
  });

  it('are fenced by the claim, and change the stamp', () => {
    const running = taken(submit());
    const ends = [succeeded(running, bytes(''), T), failed(running, broke, T, 0)];
    for (const move of [...ends, interrupted(running, T), postponed(running, T)]) {
      assert.deepEqual(move.from, { stamp: running.stamp });
      assert.notEqual(move.entry.stamp, running.stamp);
    }
  });

  it("forget an earlier attempt's error on success", () => {
    const { entry } = failed(taken(submit()), broke, T, 0);
    assert.equal(toJob(entry).error?.message, 'It broke.');
    assert.equal(toJob(succeeded(taken(entry), bytes(''), T).entry).error, undefined);
  });

  it('run alone only the last attempt of a job that was lost', () => {
    const lose = (entry: Entry) => failed(taken(entry), { ...broke, wasLost: true }, T, 0).entry;
    const once = lose(submit());
    const thenThrew = failed(taken(once), broke, T, 0).entry;
    assert.deepEqual([once, lose(once), thenThrew].map(mustRunAlone), [false, true, false]);
  });

  it('keep an idempotency key to its field and its actor', () => {
    const others = [
      submit({ submitter: { requestId: 'r', key: 'bo' } }),
      submit({ field: { ...field, method: 'other' } }),
    ];
    assert.equal(submit().alias, submit().alias);
    for (const { alias } of others) assert.notEqual(alias, submit().alias);
  });
});

// If one of these fails, jobs that users have stored would be misread. Add a format instead.
describe('a stored job', () => {
  const QUEUED =
    '920189a9726571756573744964a172a36b6579a3616461a6706f6c69637983a77265747269657302a96261636b' +
    '6f66664d73cd03e8a66b6565704d73ce05265c00ab697356616c696461746564c3ab66696e6765727072696e74' +
    'a166a9637265617465644174cb427a3185c5000000a56475654174cb427a3185c5005000a8617474656d707473' +
    '00a86661696c7572657300';
  const FAILED =
    '92018ca9726571756573744964a172a36b6579a3616461a6706f6c69637983a77265747269657302a96261636b' +
    '6f66664d73cd03e8a66b6565704d73ce05265c00ab697356616c696461746564c3ab66696e6765727072696e74' +
    'a166a9637265617465644174cb427a3185c5000000a56475654174cb427a3185c5005000a8617474656d707473' +
    '01a86661696c7572657301aa66696e69736865644174cb427a3185c5007000a56572726f72c438920185a67075' +
    '626c6963c3a6737461747573cd019aa4636f6465a4676f6e65a76d657373616765a5476f6e652ea76465746169' +
    '6c73d40000a77761734c6f7374d40000';
  const hex = ({ record }: Entry): string => Buffer.from(record).toString('hex');

  it('is written as it always has been', () => {
    const { id, queue, lane, alias } = submit();
    assert.ok(isJobId(id) && id.startsWith(T.toString(36).padStart(9, '0')));
    assert.deepEqual(
      [queue, lane, alias],
      [
        'shop/Cart/expire',
        '7AEVVdbghrE7RC4e1nXq3HUZMqaby6jKNprMta4Mhg4',
        '97VUHAlrja_4eg4SLS4DNYwvMoHRTki70q0_FN-Roqo',
      ],
    );
    assert.equal(hex(submit()), QUEUED);
    assert.equal(hex(failed(taken(submit()), failureOf(410, 'Gone.'), T + 7, 0).entry), FAILED);
  });

  it('is read from those bytes', () => {
    const entry: Entry = { ...submit(), status: 'failed', record: Buffer.from(FAILED, 'hex') };
    assert.ok(isReadable(entry));
    assert.deepEqual(toJob(entry), {
      id: entry.id,
      status: 'failed',
      attempts: 1,
      error: { status: 410, code: 'gone', message: 'Gone.' },
      createdAt: '2027-01-15T08:00:00.000Z',
      dueAt: '2027-01-15T08:00:00.005Z',
      finishedAt: '2027-01-15T08:00:00.007Z',
    });
  });

  it('is refused in a later format, and can be put off untouched', () => {
    const entry = { ...submit(), record: Buffer.from('920280', 'hex') };
    assert.equal(isReadable(entry), false);
    assert.throws(() => recordOf(entry), /format 2, which needs a later Troupe/);
    assert.equal(postponed(entry, T).entry.record, entry.record);
  });

  it("keeps its field's name, whatever is in it", () => {
    const odd = { ...field, method: 'a/b %ü' };
    assert.deepEqual(fieldOf(queueOf(odd)), odd);
  });
});
