import assert from 'node:assert/strict';
import { awaitedUntil, drainLimitMs, storedDrainLimit } from '../src/control/drain-limit.js';

describe('the limit of a drain', () => {
  it('reads back as it was set, or as unset', () => {
    for (const limitMs of [undefined, 0, 200, 20_000, 60_000]) {
      assert.equal(drainLimitMs({ gracefulShutdownTimeoutMs: storedDrainLimit(limitMs) }), limitMs);
    }
  });

  const cancellation = new Error('The caller has gone.');
  const cases = {
    'a call until its deadline, however late': [{ deadline: 3_600_000 }, 3_600_000],
    'a call with a near deadline for 20 s': [{ deadline: 5 }, 20_000],
    'a stream for 10 minutes': [{ deadline: 5, streaming: true }, 600_000],
    'a stream with no reader as for a call': [
      { deadline: 5, streaming: true, cancellation },
      20_000,
    ],
    'a call with no caller for at most 10 minutes': [{ deadline: Infinity, cancellation }, 600_000],
  } as const;
  for (const [title, [call, expected]] of Object.entries(cases)) {
    it(`when unset, waits for ${title}`, () => {
      assert.equal(
        awaitedUntil({ streaming: false, cancellation: undefined, ...call }, 0),
        expected,
      );
    });
  }
});
