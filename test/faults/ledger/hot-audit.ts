// Checks the history of one key with deep queues. Its state is a log that only grows, so the last
// state gives the one order that the calls can have had, and nothing has to be searched for.

export interface HotCall {
  id: string;
  /** `throw` appends and then throws. `submit` appends, and so does its job. `tell` calls out. */
  does: 'append' | 'read' | 'throw' | 'submit' | 'tell';
  /** The replica sends itself this signal in the midst of the call. */
  strike?: 'SIGKILL' | 'SIGSTOP';
}

/** The log as a call found it: its length and its last entry. */
export type Sight = `${number}:${string}`;

export interface HotOutcome {
  status: number;
  saw?: Sight | undefined;
}

/** Calls that one caller made at once, in this order. */
export interface Burst {
  start: number;
  end: number;
  calls: (HotCall & HotOutcome)[];
}

const sightOf = (log: readonly string[], length: number): Sight =>
  `${length}:${log[length - 1] ?? ''}`;
export const effectOf = (id: string): string => `${id}!`;

const lengthOf = (sight: Sight): number => Number.parseInt(sight, 10);
const appends = ({ does }: HotCall): boolean => does === 'append' || does === 'submit';

/** `told` is what another deployment saw, in calls and watches. Every job must have ended. */
export function auditHotKey(
  bursts: readonly Burst[],
  told: readonly Sight[],
  log: readonly string[],
): string[] {
  const places = new Map(log.map((id, place) => [id, place]));
  const wasCommitted = (sight: Sight): boolean => sight === sightOf(log, lengthOf(sight));
  const checkCall = (call: HotCall & HotOutcome): string | undefined => {
    const { id, does, status, saw } = call;
    const place = places.get(id);
    if (![200, 409, 502, 503, 504].includes(status)) return `got ${status}`;
    if (saw && !wasCommitted(saw)) return `answered from ${saw}, which was never committed`;
    if (places.has(effectOf(id)) !== (does === 'submit' && place !== undefined)) {
      return 'and its job did not commit together';
    }
    if (!appends(call) || status === 503) return place === undefined ? undefined : 'was committed';
    return saw && place !== lengthOf(saw) ? 'was acknowledged, and lost' : undefined;
  };
  return [
    ...(places.size === log.length ? [] : ['A call or a job took effect twice']),
    ...told.filter((sight) => !wasCommitted(sight)).map((sight) => `${sight} leaked uncommitted`),
    ...bursts
      .flatMap(({ calls }) => calls)
      .flatMap((call) => {
        const problem = checkCall(call);
        return problem ? [`${call.does} ${call.id} ${problem}`] : [];
      }),
    ...checkOrder(bursts, places),
  ];
}

/** A call comes after the earlier ones of its burst, and after every burst that had ended. */
function checkOrder(bursts: readonly Burst[], places: ReadonlyMap<string, number>): string[] {
  const violations: string[] = [];
  const ended: { end: number; length: number }[] = [];
  for (const { start, end, calls } of bursts.toSorted((a, b) => a.start - b.start)) {
    let length = Math.max(0, ...ended.filter((one) => one.end < start).map((one) => one.length));
    for (const call of calls) {
      const found = call.saw ? lengthOf(call.saw) : places.get(call.id);
      if (found !== undefined && found < length) violations.push(`${call.id} ran out of order`);
      // A call that got no answer may take effect at any later time, so it holds no other back.
      if (call.saw) length = Math.max(length, lengthOf(call.saw) + Number(appends(call)));
    }
    ended.push({ end, length });
  }
  return violations;
}
