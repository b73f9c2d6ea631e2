// What controllers say to each other. A standby passes admin requests to the leader. A controller
// that has won the lease challenges the old leader, which may be cut off from the store and so
// unaware that it has lost.
import { deferred, finishesWithin } from '@troupe/shared/async/deferred';
import type { Listener, Transport } from '@troupe/transport/transport';
import {
  type AdminRequest,
  type AdminResponse,
  jsonResponse,
  parseTarget,
  textResponse,
} from '../admin/admin-request.js';

const ADDRESS = 'leader';
const DIAL_TIMEOUT_MS = 500;
const ANSWER_TIMEOUT_MS = 60_000;
const SILENCE_TIMEOUT_MS = 3000;

const STANDBY_METRICS = textResponse("# Standing by. The leader's scrape covers the cluster.\n");
const OUTCOME_UNKNOWN = jsonResponse(
  {
    error: {
      code: 'unavailable',
      message: 'The leader was lost before it answered. See `troupe status` for whether it acted.',
    },
  },
  503,
);

type Question = { type: 'challenge' } | ({ type: 'request' } & Omit<AdminRequest, 'body'>);
/** An answer is the one message without a `type`. */
type Answer = Omit<AdminResponse, 'body'> & { type?: undefined };

export interface LeaderHandlers {
  /** Must not reject. */
  answer(request: AdminRequest): Promise<AdminResponse>;
  /** Another controller says that the lease is now its own. */
  challenged(): void;
}

export function serveStandbys(transport: Transport, leader: LeaderHandlers): Promise<Listener> {
  return transport.listen<Question, Answer>(ADDRESS, (link) => ({
    message(question, body) {
      if (question.type === 'challenge') leader.challenged();
      if (question.type !== 'request') return;
      void leader
        .answer({ ...question, body })
        .then(({ body, ...answer }) => link.send(answer, body));
    },
    closed() {},
  }));
}

/** A standby's answer to an admin request. Undefined if no leader answers and asking again is safe. */
export async function forwardToLeader(
  transport: Transport,
  { body, ...request }: AdminRequest,
): Promise<AdminResponse | undefined> {
  const target = parseTarget(request.url);
  // Prometheus scrapes every controller, and would add a copy of the leader's counters to its sums.
  // The scrape still fails while nobody leads, which is what TroupeControllerDown watches for.
  if (target?.pathname === '/metrics') {
    return (await reachLeader(transport, SILENCE_TIMEOUT_MS)) ? STANDBY_METRICS : undefined;
  }
  let sent = false;
  const answered = deferred<AdminResponse | undefined>();
  const link = transport.connect<Answer, Question>(ADDRESS, {
    opened() {
      sent = true;
    },
    expecting: () => true,
    message(answer, bytes) {
      if (answer.type === undefined) answered.resolve({ ...answer, body: bytes });
    },
    closed: () => answered.resolve(undefined),
  });
  link.send({ type: 'request', ...request }, body);
  const giveUpAt = performance.now() + ANSWER_TIMEOUT_MS;
  while (!(await finishesWithin(answered.promise, DIAL_TIMEOUT_MS))) {
    if (link.silentMs > SILENCE_TIMEOUT_MS || performance.now() > giveUpAt)
      answered.resolve(undefined);
  }
  link.close();
  const unsafeToRepeat = sent && target !== null && undoesItself(target);
  return (await answered.promise) ?? (unsafeToRepeat ? OUTCOME_UNKNOWN : undefined);
}

/** The first release's command line names no target in a rollback, and repeats it on `no_leader`. */
function undoesItself({ pathname, searchParams }: URL): boolean {
  return pathname.endsWith('/rollback') && !searchParams.has('to');
}

async function reachLeader(
  transport: Transport,
  timeoutMs: number,
  question?: Question,
): Promise<boolean> {
  const reached = deferred<boolean>();
  const link = transport.connect<Answer, Question>(ADDRESS, {
    opened: () => reached.resolve(true),
    message() {},
    closed: () => reached.resolve(false),
  });
  if (question) link.send(question);
  const answers = (await finishesWithin(reached.promise, timeoutMs)) && (await reached.promise);
  link.close();
  return answers;
}

export function leaderAnswers(transport: Transport): Promise<boolean> {
  return reachLeader(transport, DIAL_TIMEOUT_MS);
}

export async function challengeLeader(transport: Transport): Promise<void> {
  await reachLeader(transport, DIAL_TIMEOUT_MS, { type: 'challenge' });
}
