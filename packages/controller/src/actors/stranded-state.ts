// State belongs to a deployment's name, so a release that drops the name leaves the state behind.
import { actorStateKey } from '@troupe/protocol/codec/actor-state';
import type { ApplicationRecord, Release } from '@troupe/protocol/control/application';
import type { Store } from '@troupe/store/store';

/** Redis has to go through all of its keys to find that none matches. A deploy waits this long. */
const SEARCH_MS = 2000;

/** The names of the releases' actor deployments. */
export function actorsOf(...releases: (Release | undefined)[]): string[] {
  const specs = releases.flatMap((release) => release?.deployments ?? []);
  return [...new Set(specs.filter(({ actor }) => actor).map(({ name }) => name))];
}

/** A warning for each actor deployment of `before` that has state, and that `release` lacks. */
export async function warnOfStrandedState(
  store: Store,
  before: ApplicationRecord | undefined,
  release: Release,
): Promise<string[]> {
  if (!before) return [];
  const application = before.name;
  const [had, has] = [actorsOf(before.current, before.next), actorsOf(release)];
  const added = has.filter((name) => !had.includes(name));
  const heir = `${application}/${added.length === 1 ? added[0] : '<new name>'}`;

  async function warn(deployment: string): Promise<string[]> {
    const found = await hasKeys(store, actorStateKey(application, deployment, ''));
    if (found === false) return [];
    const exporting = `troupe actors export ${application}/${deployment}`;
    const advice =
      added.length > 0
        ? `If it was renamed, move the state: ${exporting} | troupe actors import ${heir}`
        : `To save it: ${exporting}`;
    return [
      `This release has no actor deployment ${deployment}, which ${found ? 'has' : 'may have'} ` +
        `stored state. The state is kept, but no call will reach it. ${advice}`,
    ];
  }
  return (await Promise.all(had.filter((name) => !has.includes(name)).map(warn))).flat();
}

/** Undefined if the store cannot tell in time. */
async function hasKeys(store: Store, prefix: string): Promise<boolean | undefined> {
  const giveUpAt = performance.now() + SEARCH_MS;
  try {
    let page = await store.page(prefix);
    while (page.keys.length === 0 && page.cursor !== undefined) {
      if (performance.now() > giveUpAt) return undefined;
      page = await store.page(prefix, page.cursor);
    }
    return page.keys.length > 0;
  } catch {
    return undefined;
  }
}
