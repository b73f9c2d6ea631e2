import type { Inbox, Take } from './inbox.js';
import type { Inputs } from './inputs.js';

type Step = IteratorResult<unknown>;
const done = (): Step => ({ done: true, value: undefined });

/** What a handler iterates. Unlike a generator it keeps throwing once it has, and so never seems whole. */
export class ItemStream<Raw> implements AsyncIterableIterator<unknown> {
  readonly #inputs: Inputs;
  readonly #inbox: Inbox;
  readonly #take: Take<Raw>;
  readonly #toItem: (raw: Raw) => unknown;
  #steps: AsyncGenerator<Raw> | undefined;
  #ending: 'left' | { error: unknown } | undefined;

  /** `toItem` may throw. Only a schema that has to wait makes it give a promise. */
  constructor(inputs: Inputs, inbox: Inbox, take: Take<Raw>, toItem: (raw: Raw) => unknown) {
    this.#inputs = inputs;
    this.#inbox = inbox;
    this.#take = take;
    this.#toItem = toItem;
  }

  /** For items that `steps` makes of the inbox's pieces. */
  static over<Raw>(
    inputs: Inputs,
    inbox: Inbox,
    steps: AsyncGenerator<Raw>,
    toItem: (raw: Raw) => unknown,
  ): ItemStream<Raw> {
    const take: Take<Raw> = () => steps.next().then(({ value }) => value);
    const items = new ItemStream(inputs, inbox, take, toItem);
    items.#steps = steps;
    return items;
  }

  next(): Promise<Step> {
    const turn = this.#inputs.pace(this.#inbox);
    return turn ? turn.then(() => this.#next()) : this.#next();
  }

  async return(): Promise<Step> {
    this.#end('left');
    return done();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #next(): Promise<Step> {
    const { failure } = this.#inbox;
    if (this.#ending || failure) return this.#fail(failure);
    return this.#take().then(this.#read, this.#fail);
  }

  readonly #read = (raw: Raw | undefined): Step | Promise<Step> => {
    if (this.#ending) return this.#fail(undefined);
    if (raw === undefined) return done();
    try {
      const value = this.#toItem(raw);
      if (!(value instanceof Promise)) return { done: false, value };
      return value.then((checked): Step => ({ done: false, value: checked }), this.#fail);
    } catch (error) {
      return this.#fail(error);
    }
  };

  readonly #fail = async (error: unknown): Promise<Step> => {
    const ending = this.#end({ error });
    if (ending === 'left') return done();
    throw ending.error;
  };

  /** The first ending stands. */
  #end(ending: 'left' | { error: unknown }): 'left' | { error: unknown } {
    if (this.#ending) return this.#ending;
    this.#ending = ending;
    this.#inbox.stopSender();
    this.#inbox.break(new Error('The handler has stopped reading.'));
    this.#steps?.return(undefined).catch(() => {});
    return ending;
  }
}
