import assert from 'node:assert/strict';
import type { ApplicationRecord, Release } from '@troupe/protocol/control/application';
import { openLmdbStore } from '@troupe/store/lmdb/lmdb-store';
import { defer } from '../../../test/support/cleanup.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { warnOfStrandedState } from '../src/actors/stranded-state.js';

const release = (actors: string[], others: string[] = []) =>
  ({
    deployments: [
      ...actors.map((name) => ({ name, actor: {} })),
      ...others.map((name) => ({ name })),
    ],
  }) as Release;

describe('a release that drops an actor deployment', () => {
  it('is warned of only where there is state, or the store cannot tell', async () => {
    const store = await openLmdbStore({ stateDir: new TemporaryFolder().root, cluster: 'test' });
    defer(() => store.close());
    await store.write('actors/shop/Carts/ada', Buffer.of(1));
    const before = { name: 'shop', current: release(['Cart', 'Carts']) } as ApplicationRecord;
    const warnings = async (next: Release) => `${await warnOfStrandedState(store, before, next)}`;

    assert.equal(await warnings(release(['Carts'])), '');
    assert.match(await warnings(release(['Cart'], ['Carts'])), /Carts, which has .* To save it/);
    await store.close();
    assert.match(await warnings(release(['Carts'])), /Cart, which may have stored state/);
  });
});
