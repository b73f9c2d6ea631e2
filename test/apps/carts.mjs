import { api, deployment } from 'troupe-serve';

const empty = { items: [] };

class Cart {
  state = { ...empty };

  constructor(peers) {
    this.peers = peers;
  }

  add = api((item) => {
    this.state.items.push(item);
    return this.state.items;
  });

  read = api(() => this.state.items);

  clear = api(() => {
    this.state = { ...empty };
  });

  /** Adds to each key at once, so that their locks share a batch. Every other call has no limit. */
  spread = api((keys) => {
    const add = (key, at) =>
      this.peers.cart.$with({ key, timeoutMs: at % 2 ? 30_000 : Infinity }).add(key);
    return Promise.all(keys.map(add));
  });
}

const peers = {};
peers.cart = deployment(Cart, { actor: {} }).bind(peers);
export default peers.cart;
