/** An item that can stand in one `LinkedQueue` at a time. Only the queue touches these fields. */
export interface Queueable<Item extends Queueable<Item>> {
  queue: LinkedQueue<Item> | undefined;
  ahead: Item | undefined;
  behind: Item | undefined;
}

/** First in, first out. An item leaves from anywhere in constant time, and nothing is allocated. */
export class LinkedQueue<Item extends Queueable<Item>> {
  first: Item | undefined;
  #last: Item | undefined;
  size = 0;

  push(item: Item): void {
    this.#insert(item, this.#last, undefined);
  }

  unshift(item: Item): void {
    this.#insert(item, undefined, this.first);
  }

  shift(): Item | undefined {
    const item = this.first;
    if (item) this.remove(item);
    return item;
  }

  remove(item: Item): void {
    if (item.ahead) item.ahead.behind = item.behind;
    else this.first = item.behind;
    if (item.behind) item.behind.ahead = item.ahead;
    else this.#last = item.ahead;
    item.queue = item.ahead = item.behind = undefined;
    this.size--;
  }

  #insert(item: Item, ahead: Item | undefined, behind: Item | undefined): void {
    item.queue = this;
    item.ahead = ahead;
    item.behind = behind;
    if (ahead) ahead.behind = item;
    else this.first = item;
    if (behind) behind.ahead = item;
    else this.#last = item;
    this.size++;
  }
}
