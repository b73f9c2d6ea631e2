import { describePath, MAX_DEPTH } from '@troupe/protocol/codec/forms';
import type { Claims } from './claims.js';
import { isObject, readField, replaceInside, type Step, shallowCopy } from './state-objects.js';

type Stateful = { state?: unknown };

/**
 * Keeps one key's state apart from every other's. Nothing tells a new object from one that a module
 * holds, as in `state = { ...empty }`, so each is replaced by a copy when it first turns up in the
 * state. From then on it is this key's own, and keeps its identity.
 */
export class StateOwner {
  /** The objects that the state held when it was last isolated. */
  #owned = new Set<object>();

  constructor(
    private readonly key: string,
    private readonly claims: Claims,
  ) {}

  /** Sets a state that has just been decoded, which nothing else can refer to. */
  install(instance: Stateful, state: unknown): void {
    const owned = new Set<object>();
    function own(value: object): object {
      if (!owned.has(value)) {
        owned.add(value);
        replaceInside(value, own);
      }
      return value;
    }
    if (isObject(state)) own(state);
    this.#owned = owned;
    instance.state = state;
  }

  /** Replaces what the state does not own yet. Throws if it holds what another key has changed. */
  isolate(instance: Stateful): void {
    const state = readField(instance, 'state');
    // A getter that builds the state afresh each time has no objects of its own to replace.
    if (state !== readField(instance, 'state')) return;
    const pass = new Pass(this.#owned, this.key, this.claims);
    const isolated = isObject(state) ? pass.visit(state, 'state') : state;
    this.#owned = pass.owned;
    if (pass.copies.size === 0) return;
    if (isolated !== state) Reflect.set(instance, 'state', isolated);
    // A field such as `items = this.state.items` has to follow. Deeper ones are left alone: the
    // object that holds them may be shared itself, and would then lead other keys to this state.
    for (const name of Object.keys(instance)) {
      const copy = pass.copies.get(Reflect.getOwnPropertyDescriptor(instance, name)?.value);
      if (copy) Reflect.set(instance, name, copy);
    }
  }
}

/** One walk over a state. An object that is in two places gets one copy, which goes in both. */
class Pass {
  readonly owned = new Set<object>();
  readonly copies = new Map<object, object>();
  readonly #path: Step[] = [];

  constructor(
    private readonly ownedBefore: ReadonlySet<object>,
    private readonly key: string,
    private readonly claims: Claims,
  ) {}

  readonly visit = (value: object, step: Step): object => {
    // Encoding refuses a state this deep, with a better message than a stack overflow's.
    if (this.owned.has(value) || this.#path.length > MAX_DEPTH) return value;
    // Nothing can be replaced inside an object that has been frozen since.
    if (this.ownedBefore.has(value) && !Object.isFrozen(value)) return this.#own(value, step);
    const known = this.copies.get(value);
    if (known) return known;
    switch (this.claims.rule(value, this.key)) {
      case 'ignore':
        return value;
      case 'keep':
        return this.#own(value, step);
      case 'copy': {
        const copy = shallowCopy(value);
        this.copies.set(value, copy);
        return this.#own(copy, step);
      }
      case 'refuse':
        throw new TypeError(
          `The actor's state cannot be saved: this${describePath([...this.#path, step])} is an ` +
            "object that another key's state has held, and it has been changed since. Make a new " +
            'one for each key.',
        );
    }
  };

  #own(value: object, step: Step): object {
    this.owned.add(value);
    this.claims.record(value, this.key);
    this.#path.push(step);
    replaceInside(value, this.visit);
    this.#path.pop();
    return value;
  }
}
