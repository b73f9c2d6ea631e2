import type { Claim } from '../store.js';

/**
 * Runs a list of changes atomically, so that they share one round trip and one fsync. Each takes
 * two keys and five arguments: see `Change`. The last key is one that never exists.
 *
 * Redis holds only a script's first write to `maxmemory`. So that write tells whether Redis is
 * full, and from then on the script decides. It lets through what a cluster needs to keep its
 * leader and to make room: locks, deletions, fenced writes, and values that do not grow.
 */
export const APPLY_CHANGES = `
local absentKey = KEYS[#KEYS]
local full = nil
local refusal = nil

local function firstSet(...)
  local reply = redis.pcall('SET', ...)
  local problem = type(reply) == 'table' and reply.err
  full = string.find(problem or '', 'OOM') ~= nil
  if full then
    redis.call('DEL', absentKey)
  elseif problem then
    refusal = reply
    error(problem)
  end
  return not full
end

local function probe()
  if full == nil then firstSet(absentKey, '', 'XX') end
end

local function set(isVital, key, value, ...)
  if full == nil and firstSet(key, value, ...) then return true end
  if full and not isVital then
    local stored = redis.call('GET', key)
    if not stored or #value > #stored then return false end
  end
  redis.call('SET', key, value, ...)
  return true
end

local function delete(key)
  probe()
  redis.call('DEL', key)
end

local function apply(valueKey, lockKey, lockStep, token, stealFrom, valueStep, argument)
  local holder = lockStep ~= 'ignore' and redis.call('GET', lockKey)
  if lockStep == 'take' and (not holder or holder == token or holder == stealFrom) then
    local value = redis.call('GET', valueKey)
    set(true, lockKey, token, 'PX', argument)
    return { token, value }
  elseif lockStep == 'ignore' or holder == token then
    if valueStep == 'set' and not set(lockStep == 'check', valueKey, argument) then
      return { holder, false, 'OOM' }
    end
    if valueStep == 'delete' then delete(valueKey) end
    if lockStep == 'free' then delete(lockKey) end
  end
  return { holder, false }
end

local results = {}
for i = 1, #ARGV / 5 do
  local ok, result = pcall(apply, KEYS[2 * i - 1], KEYS[2 * i], unpack(ARGV, 5 * i - 4, 5 * i))
  if refusal then return refusal end
  results[i] = ok and result or { false, false, type(result) == 'table' and result.err or result }
end
probe()
return { full and 1 or 0, results }
`;

/** What the script does to one value, under one lock. */
export interface Change {
  key: string;
  /** `check` and `hold` both leave the lock as it is. Only `check` may grow a full Redis. */
  lockStep: 'ignore' | 'take' | 'check' | 'hold' | 'free';
  claim?: Claim | undefined;
  stealFrom?: string | undefined;
  valueStep: 'keep' | 'set' | 'delete';
  /** The bytes to set, or the milliseconds for which to take the lock. */
  argument?: Uint8Array | number | undefined;
}

/** Who held the lock when the change ran, the value if the lock was taken, and why it failed. */
export type ChangeResult = [holder: Buffer | null, value: Buffer | null, problem?: Buffer];
export type ScriptResult = [isFull: 0 | 1, results: ChangeResult[]];

/** The problem of a change for which there was no room. */
export const NO_ROOM = 'OOM';

export interface KeyNames {
  valuePrefix: string;
  lockPrefix: string;
  jobsPrefix: string;
  absent: string;
}

export function keyNames(cluster: string): KeyNames {
  const prefix = `troupe:${encodeURIComponent(cluster)}:`;
  return {
    valuePrefix: `${prefix}value:`,
    lockPrefix: `${prefix}lock:`,
    jobsPrefix: `${prefix}jobs:`,
    absent: `${prefix}none`,
  };
}

/** The count of keys, the keys and the arguments, as `EVAL` takes them. */
export function scriptArguments(
  changes: readonly Change[],
  names: KeyNames,
): (string | number | Buffer)[] {
  const all: (string | number | Buffer)[] = [changes.length * 2 + 1];
  for (const { key, claim } of changes) {
    all.push(names.valuePrefix + key, names.lockPrefix + (claim?.key ?? ''));
  }
  all.push(names.absent);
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
