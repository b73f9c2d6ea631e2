// What controllers say to each other: a standby passes admin requests on, and a new leader tells the
// old one, which may be cut off from the store and so unaware that its lease has gone.
import { deferred, finishesWithin } from '@troupe/shared/async/deferred';
import type { Listener, Transport } from '@troupe/transport/transport';
import type { AdminApi } from './admin-api.js';
import type { AdminRequest, AdminResponse } from './admin-request.js';

const ADDRESS = 'leader';
const DIAL_TIMEOUT_MS = 500;
const ANSWER_TIMEOUT_MS = 60_000;
const SILENCE_TIMEOUT_MS = 3000;

type Question = { type: 'challenge' } | ({ type: 'request' } & Omit<AdminRequest, 'body'>);
type Answer = Omit<AdminResponse, 'body'>;

export function serveStandbys(
  transport: Transport,
  api: AdminApi,
  onChallenged: () => void,
): Promise<Listener> {
  return transport.listen<Question, Answer>(ADDRESS, (link) => ({
    message(question, body) {
      if (question.type === 'challenge') return onChallenged();
      void api.handle({ ...question, body }).then(({ body, ...answer }) => link.send(answer, body));
    },
    closed() {},
  }));
}

/** Undefined if no leader answers. */
export async function forwardToLeader(
  transport: Transport,
  { body, ...request }: AdminRequest,
): Promise<AdminResponse | undefined> {
  const answered = deferred<AdminResponse | undefined>();
  const link = transport.connect<Answer, Question>(ADDRESS, {
    expecting: () => true,
    message: (answer, bytes) => answered.resolve({ ...answer, body: bytes }),
    closed: () => answered.resolve(undefined),
  });
  link.send({ type: 'request', ...request }, body);
  const giveUpAt = performance.now() + ANSWER_TIMEOUT_MS;
  while (!(await finishesWithin(answered.promise, DIAL_TIMEOUT_MS))) {
    if (link.silentMs > SILENCE_TIMEOUT_MS || performance.now() > giveUpAt)
      answered.resolve(undefined);
  }
  link.close();
  return answered.promise;
}

async function reachLeader(transport: Transport, question?: Question): Promise<boolean> {
  const reached = deferred<boolean>();
  const link = transport.connect<Answer, Question>(ADDRESS, {
    opened: () => reached.resolve(true),
    message() {},
    closed: () => reached.resolve(false),
  });
  if (question) link.send(question);
  const answers =
    (await finishesWithin(reached.promise, DIAL_TIMEOUT_MS)) && (await reached.promise);
  link.close();
  return answers;
}

export function leaderAnswers(transport: Transport): Promise<boolean> {
  return reachLeader(transport);
}

export async function challengeLeader(transport: Transport): Promise<void> {
  await reachLeader(transport, { type: 'challenge' });
}
