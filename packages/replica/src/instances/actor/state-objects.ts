// The kinds of object that an actor's state can hold: how to look inside each, and to copy it.
import { types } from 'node:util';
import { flatten } from '@troupe/protocol/codec/forms';
import { revive } from '@troupe/protocol/codec/revive';

export type Step = string | number;
/** Gives the object to put in the place of `inner`, which may be `inner` itself. */
export type Replace = (inner: object, step: Step) => object;

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/**
 * - `data` can be copied with nothing lost.
 * - `instance` is of a user's class, or a proxy. It may have `#private` fields, which no copy gets.
 * - `other` either cannot change, as a `Blob`, or cannot be stored, as a `Promise`.
 */
export function kindOf(value: object): 'data' | 'instance' | 'other' {
  if (types.isProxy(value)) return 'instance';
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === Array.prototype || !prototype) return 'data';
  const type = prototype.constructor;
  const isBuiltIn = type?.prototype === prototype && Reflect.get(globalThis, type.name) === type;
  if (!isBuiltIn) return 'instance';
  const hasParts = value instanceof Map || value instanceof Set || value instanceof Error;
  return hasParts || isLeaf(value) ? 'data' : 'other';
}

/** It can be changed, but holds no other object. */
function isLeaf(value: object): boolean {
  return (
    ArrayBuffer.isView(value) ||
    value instanceof Date ||
    value instanceof ArrayBuffer ||
    value instanceof RegExp ||
    value instanceof URL ||
    value instanceof URLSearchParams ||
    Reflect.get(value, Symbol.toStringTag) === 'Headers'
  );
}

/** With the same prototype. As after a reload, the copy of a frozen object is not frozen. */
export function shallowCopy(value: object): object {
  const prototype = Object.getPrototypeOf(value);
  const copy = copyContent(value);
  return Object.getPrototypeOf(copy) === prototype ? copy : Object.setPrototypeOf(copy, prototype);
}

function copyContent(value: object): object {
  if (Array.isArray(value)) return Array.from(value);
  if (value instanceof Map) return copyFields(value, new Map(value));
  if (value instanceof Set) return copyFields(value, new Set(value));
  // From Node.js 22 on, `stack` is a getter that works only on the error that it was made for.
  if (value instanceof Error) {
    return Object.assign(copyFields(value, new Error()), { stack: value.stack });
  }
  return isLeaf(value) ? (revive(flatten(value, [], -1)) as object) : copyFields(value, {});
}

/** By descriptor, so that a getter stays one, and a key named `__proto__` stays a key. */
function copyFields(from: object, to: object): object {
  for (const key of Reflect.ownKeys(from)) {
    const field = Reflect.getOwnPropertyDescriptor(from, key) as PropertyDescriptor;
    field.configurable = true;
    if ('value' in field) field.writable = true;
    Reflect.defineProperty(to, key, field);
  }
  return to;
}

/** Passes each object directly inside `holder` through `replace`, in place and in order. */
export function replaceInside(holder: object, replace: Replace): void {
  if (Array.isArray(holder)) replaceItems(holder, replace);
  else if (holder instanceof Map) replaceEntries(holder, replace);
  else if (holder instanceof Set) replaceMembers(holder, replace);
  else if (!ArrayBuffer.isView(holder)) replaceFields(holder, Object.keys(holder), replace);
  // An error's cause is stored, though it is not enumerable.
  if (holder instanceof Error) replaceFields(holder, ['cause'], replace);
}

/** True if any item was replaced. */
function replaceItems(items: unknown[], replace: Replace): boolean {
  let changed = false;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const replacement = isObject(item) ? replace(item, index) : item;
    if (Object.is(replacement, item)) continue;
    Reflect.set(items, index, replacement);
    changed = true;
  }
  return changed;
}

function replaceMembers(set: Set<unknown>, replace: Replace): void {
  const members = [...set];
  if (!replaceItems(members, replace)) return;
  set.clear();
  for (const member of members) set.add(member);
}

function replaceEntries(map: Map<unknown, unknown>, replace: Replace): void {
  const [keys, values] = [[...map.keys()], [...map.values()]];
  const hasNewKeys = replaceItems(keys, replace);
  const hasNewValues = replaceItems(values, replace);
  if (hasNewKeys) map.clear();
  if (hasNewKeys || hasNewValues) for (const [at, key] of keys.entries()) map.set(key, values[at]);
}

/** A getter may throw until `setup()` has run. If it still does later, encoding reports that. */
export function readField(holder: object, key: string): unknown {
  try {
    return (holder as Record<string, unknown>)[key];
  } catch {
    return undefined;
  }
}

function replaceFields(holder: object, keys: readonly string[], replace: Replace): void {
  for (const key of keys) {
    const field = readField(holder, key);
    if (!isObject(field)) continue;
    const replacement = replace(field, key);
    if (replacement !== field) Reflect.set(holder, key, replacement);
  }
}
