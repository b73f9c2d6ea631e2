import type { Store } from './store.js';

/** The keys that start with `prefix`, in lists that are never empty. See `Store.page`. */
export async function* pagesOf(store: Store, prefix: string): AsyncGenerator<string[]> {
  let cursor: string | undefined;
  do {
    const page = await store.page(prefix, cursor);
    if (page.keys.length > 0) yield page.keys;
    cursor = page.cursor;
  } while (cursor !== undefined);
}
