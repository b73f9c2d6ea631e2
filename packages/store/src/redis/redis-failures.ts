import { messageOf } from '@troupe/shared/errors/thrown';

/** True for the errors that Redis gives before it changes anything. */
export function isRefusal(problem: string): boolean {
  return /\b(OOM|READONLY|MISCONF|NOREPLICAS|LOADING|BUSY|MASTERDOWN)\b/.test(problem);
}

/**
 * The cause, as part of a sentence. `fromSentinels` has what went wrong with each that was asked.
 */
export function explainDialFailure(error: unknown, fromSentinels: readonly string[]): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  const message = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  if (!message.startsWith('All sentinels')) return message.trim().replace(/\.$/, '');
  // ioredis reports every sentinel as unreachable, even one that answered with an error.
  const answers = fromSentinels.join('\n');
  if (/No such master|invalid reply/.test(answers))
    return 'the sentinels do not know a master of that name';
  const refusal = /NOAUTH|WRONGPASS/.exec(answers);
  return refusal ? `a sentinel wants its password (${refusal[0]})` : 'no sentinel answers';
}

export function adviceOn(problem: string): string {
  if (problem.includes('sentinel wants')) return 'End the URL with ?sentinelPassword=….';
  if (/NOAUTH|WRONGPASS/.test(problem)) {
    return 'Give the right password, as in redis://:password@host.';
  }
  if (/certificate/i.test(problem)) return 'If a private authority signed it, pass --redis-ca.';
  return 'Check that it is running, and that --redis has its address (rediss:// for TLS).';
}
