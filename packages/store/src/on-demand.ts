import type { Store } from './store.js';

/** A store that is not opened until it is used. Closing it is left to whoever owns `open`. */
export function onDemand(open: () => Promise<Store>): Store {
  return {
    get: async (...args) => (await open()).get(...args),
    keys: async (...args) => (await open()).keys(...args),
    page: async (...args) => (await open()).page(...args),
    write: async (...args) => (await open()).write(...args),
    lock: async (...args) => (await open()).lock(...args),
    save: async (...args) => (await open()).save(...args),
    unlock: async (...args) => (await open()).unlock(...args),
    jobs: async () => (await open()).jobs(),
    tracker: async (...args) => (await open()).tracker(...args),
    close: async () => {},
  };
}
