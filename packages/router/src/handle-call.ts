import type { Detachable } from '@troupe/protocol/call/messages';
import { MAX_TIMEOUT_MS } from '@troupe/protocol/call/messages';
import { EMPTY_BODY, type Query } from '@troupe/protocol/call/query';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { Route } from '@troupe/protocol/control/routes';
import { isStream } from '@troupe/shared/async/streams';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { tracer } from '@troupe/shared/tracing/tracer';
import { attachStreams } from './input/attach-streams.js';
import type { Producer } from './input/stream-argument.js';
import { timedOut } from './route-errors.js';
import type { Router } from './router.js';
import { ValueCall } from './value-call.js';

export interface CallSettings {
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
  key?: string | undefined;
  detached?: boolean | undefined;
}

/** The request on whose behalf a handle is called. */
export interface Caller {
  readonly requestId: string;
  readonly packedHeaders: string;
  readonly packedClient: string | undefined;
  /** Reading it throws if the locals can't be copied. */
  readonly packedLocals: Uint8Array | undefined;
  readonly rootPath: string;
  /** The request's query string with its `?`, if it has one. */
  readonly search: string | undefined;
  readonly context: { deployment: string; method: string };
  /** It has no deadline because it serves a socket. */
  readonly endless: boolean;
  readonly trace: string | undefined;
  readonly heldActors: string[] | undefined;
  /** By `performance.now()`. */
  readonly deadline: number;
  readonly cancellation: Error | undefined;
  /** Set while it can see an actor's state that is not yet on disk. Its calls wait for this. */
  readonly gate: Promise<void> | undefined;
  /** The nested calls that are cancelled with it. */
  readonly children: Set<ValueCall>;
  /** A callee is getting on with a stream that this request passed to it. */
  streamWasRead?(): void;
}

/** How `Query.heldActors` names an actor. A deployment's name has no slash. */
export function actorName(deployment: string, key: string): string {
  return `${deployment}/${key}`;
}

/** Calls that wait for an earlier one's `Blob` or gate, so that an actor gets them in order. */
const stillEncoding = new WeakMap<Router, Promise<void>>();

export function startHandleCall(
  router: Router,
  method: string,
  args: unknown[],
  settings: CallSettings,
  caller: Caller | undefined,
): ValueCall {
  const { route } = router;
  const parent = settings.detached ? undefined : caller;
  const span = tracer?.start(`${route.deployment}.${method}`, {
    parent: tracer.activeContext() ?? caller?.trace,
    kind: 'client',
    attributes: { 'troupe.deployment': route.deployment, 'troupe.method': method },
  });
  const query: Query & Detachable = {
    origin: 'handle',
    method,
    requestId: caller?.requestId ?? chooseRequestId(),
    headers: caller?.packedHeaders ?? '',
    body: EMPTY_BODY,
    url: caller?.search,
    rootPath: caller?.rootPath,
    key: settings.key,
    trace: span?.context,
    heldActors: parent?.heldActors,
    detached: settings.detached ? true : undefined,
    client: caller?.packedClient,
    locals: undefined,
  };
  const now = performance.now();
  const timeoutMs = Math.min(settings.timeoutMs ?? route.requestTimeoutMs, MAX_TIMEOUT_MS);
  const deadline = Math.min(now + timeoutMs, parent?.deadline ?? Number.POSITIVE_INFINITY);
  const pending = new ValueCall(query, timeoutMs, deadline);

  const { signal } = settings;
  const stopListening = signal && abortWith(signal, pending);
  parent?.children.add(pending);
  pending.onDone = (error) => {
    parent?.children.delete(pending);
    stopListening?.();
    span?.end(error);
  };

  try {
    // A socket may be idle for hours, and so may a stream that is made of its messages.
    const endless = parent?.endless === true && settings.timeoutMs === undefined;
    const values = args.some(isStream)
      ? attachStreams(pending, args, producerOf(caller, parent), endless)
      : args;
    signal?.throwIfAborted();
    if (parent?.cancellation) throw parent.cancellation;
    if (deadline <= now) throw timedOut(route);
    refuseReentry(route, query);
    query.locals = caller?.packedLocals;
    const body = encodeValue(values, 1);
    const gate = caller?.gate;
    submitWhenEncoded(
      router,
      pending,
      gate ? Promise.all([body, gate]).then(([bytes]) => bytes) : body,
    );
  } catch (error) {
    pending.abort(error);
  }
  return pending;
}

function producerOf(caller: Caller | undefined, parent: Caller | undefined): Producer {
  const { deployment = 'A handle', method = 'argument' } = caller?.context ?? {};
  return { deployment, method, onRead: () => parent?.streamWasRead?.() };
}

/** One listener for each signal: many calls share one, and Node.js warns of more than ten. */
const callsBySignal = new WeakMap<AbortSignal, Set<ValueCall>>();

function abortWith(signal: AbortSignal, pending: ValueCall): () => void {
  const known = callsBySignal.get(signal);
  const calls = known ?? new Set();
  if (!known) {
    callsBySignal.set(signal, calls);
    signal.addEventListener('abort', () => {
      for (const call of calls) call.abort(signal.reason);
    });
  }
  calls.add(pending);
  return () => void calls.delete(pending);
}

function refuseReentry({ deployment }: Route, { key, heldActors }: Query): void {
  if (key === undefined || !heldActors?.includes(actorName(deployment, key))) return;
  const message =
    `A call re-entered an actor of ${deployment} that is waiting for it, and could never run. ` +
    'Call the method on `this`, or use $with({ detached: true }) and do not await it.';
  throw new ServeError(508, message, { code: 'actor_reentry' });
}

function submitWhenEncoded(
  router: Router,
  pending: ValueCall,
  body: Uint8Array | Promise<Uint8Array>,
): void {
  const submit = (bytes: Uint8Array): void => {
    pending.call.query.body = bytes;
    router.submit(pending.call);
  };
  const ordered = router.route.keyed === 'actor';
  const earlier = ordered ? stillEncoding.get(router) : undefined;
  if (!earlier && !(body instanceof Promise)) {
    submit(body);
    return;
  }
  const submitted = Promise.allSettled([body, earlier]).then(([encoded]) => {
    if (stillEncoding.get(router) === submitted) stillEncoding.delete(router);
    if (encoded.status === 'fulfilled') submit(encoded.value);
    else pending.abort(encoded.reason);
  });
  if (ordered) stillEncoding.set(router, submitted);
}
