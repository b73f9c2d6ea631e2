import assert from 'node:assert/strict';
import { isStuck } from '../src/python/pending.js';

const NOW = 100;
const HEALTH_TIMEOUT = 10;
const request = (sentAt: number, deadline: number, suspectSince?: number, blocking = false) => ({
  sentAt,
  deadline,
  suspectSince,
  blocking,
});

describe('whether Python is stuck', () => {
  const cases: [string, boolean, ...ReturnType<typeof request>[]][] = [
    ['work that nobody has cancelled or waited behind', false, request(0, 20)],
    ['a call that was cancelled early, until its deadline', false, request(0, 95, 5)],
    ['a call that is a health timeout past its deadline', true, request(0, 80, 80)],
    [
      'work with no deadline that has only just kept a call waiting',
      false,
      request(0, 0, 95, true),
    ],
    ['the same, a health timeout later', true, request(0, 0, 80, true)],
    [
      'a late call that an earlier one may be holding up',
      false,
      request(0, 200),
      request(5, 80, 80),
    ],
    ['a late call, though later ones keep coming', true, request(0, 80, 80), request(85, 200)],
    ['a late call that is known to be running', true, request(0, 200), request(5, 80, 80, true)],
  ];
  for (const [title, expected, ...requests] of cases) {
    it(`${expected ? 'yes' : 'no'}: ${title}`, () => {
      assert.equal(isStuck(requests, NOW, HEALTH_TIMEOUT), expected);
    });
  }
});
