interface Gated {
  /** Settles when the state that earlier calls have left is on disk. Undefined if it already is. */
  readonly gate: Promise<void> | undefined;
}

/** The actors' instances whose key is locked now. */
export const gates = new WeakMap<object, Gated>();

/**
 * What work on `instance` must wait for before it tells anyone anything. It rejects if the state
 * that the work can see has failed to commit.
 */
export function gateOf(instance: object | undefined): Promise<void> | undefined {
  return instance && gates.get(instance)?.gate;
}
