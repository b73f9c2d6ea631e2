import { fingerprintOf } from '@troupe/protocol/codec/actor-state';
import { MAX_DEPTH } from '@troupe/protocol/codec/forms';
import { isObject, kindOf, replaceInside } from './state-objects.js';

/** What a key has to do with an object that has turned up in its state. */
export type Ruling = 'keep' | 'copy' | 'refuse' | 'ignore';

/**
 * Says which key each instance of a user's class belongs to. A copy would lack its `#private`
 * fields, so the first key to hold one keeps it, and only later keys get copies.
 */
export class Claims {
  readonly #claims = new WeakMap<object, { key: string; fingerprint: string | undefined }>();
  readonly #reserved = new WeakSet<object>();

  /** Takes the keyless sample's state. What a key has in common with it is shared by all keys. */
  reserve(value: unknown, depth = 0): void {
    if (!isObject(value) || this.#reserved.has(value) || depth > MAX_DEPTH) return;
    this.#reserved.add(value);
    if (kindOf(value) === 'other') return;
    replaceInside(value, (inner) => {
      this.reserve(inner, depth + 1);
      return inner;
    });
  }

  /** For an object that this key does not own yet. */
  rule(value: object, key: string): Ruling {
    const kind = kindOf(value);
    if (kind !== 'instance') return kind === 'data' ? 'copy' : 'ignore';
    const fingerprint = tryFingerprint(value);
    // Such as a socket or a timer. Its insides must not be touched, and the commit will refuse it.
    if (fingerprint === undefined || isConstant(value)) return 'ignore';
    if (this.#reserved.has(value)) return 'copy';
    const claim = this.#claims.get(value);
    if (claim && claim.key !== key) return claim.fingerprint === fingerprint ? 'copy' : 'refuse';
    // What is inside a frozen object can be replaced only in a copy of it.
    if (Object.isFrozen(value)) return 'copy';
    if (!claim) this.#claims.set(value, { key, fingerprint });
    return 'keep';
  }

  /** For every object that a key owns: a copy, or one given a prototype, may reach others too. */
  record(value: object, key: string): void {
    if (kindOf(value) !== 'instance' || this.#claims.has(value)) return;
    this.#claims.set(value, { key, fingerprint: tryFingerprint(value) });
  }
}

/** Frozen, with nothing inside that could change. Keys can share it. */
function isConstant(instance: object): boolean {
  if (!Object.isFrozen(instance) || instance instanceof Date) return false;
  return !(Symbol.iterator in instance || Object.values(instance).some(isObject));
}

function tryFingerprint(instance: object): string | undefined {
  try {
    return fingerprintOf(instance);
  } catch {
    return undefined;
  }
}
