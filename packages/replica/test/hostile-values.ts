import { inspect } from 'node:util';
import { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import fc from 'fast-check';

const explode = () => {
  throw new Error('touched');
};

function revokedProxy() {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

function cycle() {
  const value: any = {};
  value.self = value;
  return value;
}

function withGetter(target: object, name: PropertyKey, get: () => unknown = explode) {
  return Object.defineProperty(target, name, { get, enumerable: true });
}

/** Passes the first checks, and throws when it is read again. */
function turncoat(reads: number) {
  let left = reads;
  return withGetter(new Error('x'), 'message', () => (left-- > 0 ? 'fine' : explode()));
}

const TRAPS = ['get', 'has', 'ownKeys', 'getPrototypeOf', 'getOwnPropertyDescriptor'];
const HOOKS = ['toJSON', 'toString', 'then', Symbol.toPrimitive, inspect.custom];
const PROBED = ['type', 'constructor', Symbol.toStringTag, Symbol.asyncIterator];
const ERROR_FIELDS = ['name', 'message', 'stack', 'cause', 'code', 'status', 'details', 'method'];

type Make = () => unknown;

const LEAVES: Make[] = [
  () => undefined,
  () => null,
  () => 999,
  () => 2n ** 80n,
  () => '\ud800\r\nx: y',
  () => Symbol('s'),
  () => explode,
  () => Object.create(null),
  () => new File([], 'a'),
  () => new WeakMap(),
  () => new Date(Number.NaN),
  () => Array.from({ length: 5000 }).reduce((inner) => [inner], []),
  () => ({ type: 'float32', dims: [9], data: new Float32Array(1) }),
  () => ({ [Symbol.toStringTag]: 'Response', status: 999, headers: [[Symbol('h'), 1]] }),
  () => ({ [Symbol.toStringTag]: 'Blob', arrayBuffer: explode }),
  () => ({ [Symbol.asyncIterator]: () => ({ next: () => null, return: explode }) }),
  () => Response.error(),
  () => new Response(new ReadableStream({ pull: (stream) => stream.enqueue(7) })),
  revokedProxy,
  cycle,
  ...[1, 2, 3, 4].map((reads) => () => turncoat(reads)),
  ...TRAPS.map((trap) => () => new Proxy(new Error('x'), { [trap]: explode })),
  ...HOOKS.map((name) => () => ({ [name]: explode })),
  ...PROBED.map((name) => () => withGetter({}, name)),
];

const ERRORS = [
  () => new Error('x'),
  () => new ServeError(400, 'x'),
  () => new RemoteError('Other', 'method', new Error('x')),
];

/** Functions that make the values, since fast-check itself would trip over them. */
export const hostileValue: fc.Arbitrary<Make> = fc.letrec<{ value: Make }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...LEAVES),
    tie('value').map((make) => () => ({ field: make() })),
    tie('value').map((make) => () => new Map([[make(), [make()]]])),
    fc.tuple(fc.constantFrom(...ERRORS), fc.constantFrom(...ERROR_FIELDS), tie('value')).map(
      ([error, field, make]) =>
        () =>
          Object.assign(error(), { [field]: make() }),
    ),
    fc.tuple(fc.constantFrom(...ERRORS), fc.constantFrom(...ERROR_FIELDS)).map(
      ([error, field]) =>
        () =>
          withGetter(error(), field),
    ),
  ),
})).value;
