import assert from 'node:assert/strict';
import { auditHotKey } from './ledger/hot-audit.js';

describe("the check of a hot key's history", () => {
  const call = (id, does, saw?, status = does === 'throw' ? 409 : 200) => ({
    id,
    does,
    saw,
    status,
  });
  const burst = (start, ...calls) => ({ start, end: start + 1, calls });
  const a = call('a', 'append', '0:');

  it('passes a legal one, whichever way an unanswered call went', () => {
    const bursts = [
      burst(0, a, call('t', 'throw', '1:a'), call('b', 'submit', '1:a')),
      burst(2, call('c', 'append', undefined, 502), call('d', 'append', undefined, 503)),
    ];
    assert.deepEqual(auditHotKey(bursts, ['1:a'], ['a', 'b', 'b!']), []);
    assert.deepEqual(auditHotKey(bursts, ['1:a'], ['a', 'b', 'c', 'b!']), []);
  });

  const illegal = {
    'was acknowledged, and lost': [[burst(0, a)], [], []],
    'was never committed': [[burst(0, call('r', 'read', '1:x'))], [], ['a']],
    'throw t was committed': [[burst(0, call('t', 'throw', '0:'))], [], ['t']],
    'append a was committed': [[burst(0, call('a', 'append', undefined, 503))], [], ['a']],
    'did not commit together': [[burst(0, call('b', 'submit', undefined, 502))], [], ['b!']],
    'took effect twice': [[], [], ['a', 'a']],
    'leaked uncommitted': [[], ['1:x'], ['a']],
    'r ran out of order': [[burst(0, a), burst(2, call('r', 'read', '0:'))], [], ['a']],
    'a ran out of order': [[burst(0, call('b', 'append', '1:a'), a)], [], ['a', 'b']],
  };
  for (const [violation, evidence] of Object.entries(illegal)) {
    it(`finds: ${violation}`, () => {
      assert.match(String(Reflect.apply(auditHotKey, undefined, evidence)), new RegExp(violation));
    });
  }
});
