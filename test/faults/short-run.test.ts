import assert from 'node:assert/strict';
import { ABUSES } from './ledger/abuses.js';
import { runFaults } from './ledger/fault-run.js';
import { FAULTS } from './ledger/faults.js';
import { HOT_KEY } from './ledger/hot-key.js';
import { PLANNED_CHANGES } from './ledger/planned-changes.js';

describe('a short fault run', function () {
  this.timeout(240_000);

  it('loses nothing while each kind of process is killed, among planned changes', async () => {
    const chosen = /^(SIGKILL|freeze (actor )?owner|full Redis|scale|deploy)/;
    const steps = [...FAULTS, ...HOT_KEY, ...PLANNED_CHANGES].filter(({ name }) =>
      chosen.test(name),
    );
    const { violations, figures } = await runFaults({ seed: 1, steps: [...steps, ...ABUSES] });
    assert.deepEqual(violations, [], `${violations.join('\n')}\n${figures}`);
  });
});
