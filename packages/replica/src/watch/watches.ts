// `handle.$watch()`. A watch reads the store, and never talks to the actor's replicas. So it takes
// no turn or slot there, sees only what is committed, and cannot tell who wrote it or where the key
// lives. This folder is loaded by a process's first watch.
import { setMaxListeners } from 'node:events';
import { actorStateKey } from '@troupe/protocol/codec/actor-state';
import type { Route } from '@troupe/protocol/control/routes';
import type { CallSettings } from '@troupe/router/handle-call';
import { keyError } from '@troupe/router/route-errors';
import { currentScope, type Scope } from '@troupe/sdk/scope';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Logger } from '@troupe/shared/log/logger';
import type { Store } from '@troupe/store/store';
import { KeyFeeds } from './key-feeds.js';
import { type Ending, Watcher } from './watcher.js';

/** The watches of one process. */
export class Watches {
  readonly #feeds: KeyFeeds;

  /** `closed` ends every watch, for a process that outlives its cluster. */
  constructor(
    store: () => Promise<Store>,
    log: Logger,
    private readonly closed?: AbortSignal,
  ) {
    this.#feeds = new KeyFeeds(store, log);
  }

  /** The watch belongs to the request that is running, unless it is `detached`. */
  open(route: Route, { key, signal, detached }: CallSettings): AsyncIterableIterator<unknown> {
    const { application, deployment, keyed } = route;
    if (keyed !== 'actor') {
      throw new TypeError(
        `$watch() follows an actor's state, and ${deployment} is not an actor. ` +
          'Deploy it with the option `actor: {}`.',
      );
    }
    if (!key) {
      throw new ServeError(400, `${deployment} needs a key. Call handle.$with({ key }).$watch().`);
    }
    const refusal = keyError(route, key);
    if (refusal) throw refusal;
    const scope = detached ? undefined : currentScope();
    const endings = [signal, this.closed].filter((given) => given !== undefined).map(whenAborted);
    if (scope) endings.push(whenCancelled(scope));
    return new Watcher(this.#feeds, actorStateKey(application, deployment, key), endings);
  }
}

function whenAborted(signal: AbortSignal): Ending {
  return (end) => {
    const listener = (): void => end(signal.reason);
    // Many watches may share one signal, and Node.js warns of more than ten listeners.
    setMaxListeners(0, signal);
    if (signal.aborted) listener();
    else signal.addEventListener('abort', listener);
    return () => signal.removeEventListener('abort', listener);
  };
}

function whenCancelled(scope: Scope): Ending {
  return (end) => {
    if (!scope.cancellation) return scope.onCancel(end);
    end(scope.cancellation);
    return () => {};
  };
}
