import type { Claim } from '../store.js';

/**
 * Runs a list of changes atomically, so that they share one round trip and one fsync. Each takes
 * two keys and five arguments, and gives a holder and a value: see `Change`.
 */
export const APPLY_CHANGES = `
local results = {}
for i = 0, #KEYS / 2 - 1 do
  local valueKey, lockKey = KEYS[2 * i + 1], KEYS[2 * i + 2]
  local lockStep, token, stealFrom, valueStep, argument = unpack(ARGV, 5 * i + 1, 5 * i + 5)
  local holder = lockStep ~= 'ignore' and redis.call('GET', lockKey)
  local value = false
  if lockStep == 'take' and (not holder or holder == token or holder == stealFrom) then
    redis.call('SET', lockKey, token, 'PX', argument)
    holder = token
    value = redis.call('GET', valueKey)
  elseif lockStep == 'ignore' or holder == token then
    if valueStep == 'set' then redis.call('SET', valueKey, argument) end
    if valueStep == 'delete' then redis.call('DEL', valueKey) end
    if lockStep == 'free' then redis.call('DEL', lockKey) end
  end
  results[i + 1] = { holder, value }
end
return results
`;

/** What the script does to one value, under one lock. */
export interface Change {
  key: string;
  lockStep: 'ignore' | 'take' | 'check' | 'free';
  claim?: Claim | undefined;
  stealFrom?: string | undefined;
  valueStep: 'keep' | 'set' | 'delete';
  /** The bytes to set, or the milliseconds for which to take the lock. */
  argument?: Uint8Array | number | undefined;
}

/** Who held the lock when the change ran, and the value if the lock was taken. */
export type ChangeResult = [holder: Buffer | null, value: Buffer | null];

export interface KeyPrefixes {
  values: string;
  locks: string;
}

/** The count of keys, the keys and the arguments, as `EVAL` takes them. */
export function scriptArguments(
  changes: readonly Change[],
  prefixes: KeyPrefixes,
): (string | number | Buffer)[] {
  const all: (string | number | Buffer)[] = [changes.length * 2];
  for (const { key, claim } of changes) {
    all.push(prefixes.values + key, prefixes.locks + (claim?.key ?? ''));
  }
  for (const { lockStep, claim, stealFrom = '', valueStep, argument = 0 } of changes) {
    // The client would turn any other view of bytes into text.
    const sent =
      typeof argument === 'number'
        ? argument
        : Buffer.from(argument.buffer, argument.byteOffset, argument.length);
    all.push(lockStep, claim?.token ?? '', stealFrom, valueStep, sent);
  }
  return all;
}
