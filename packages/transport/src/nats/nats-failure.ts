import { messageOf } from '@troupe/shared/errors/thrown';
import { redactUrls } from '@troupe/shared/log/logger';
import { ErrorCode, NatsError } from 'nats';

/** Why there is no connection. */
export interface Failure {
  /** A clause for an operator, with no secret in it. */
  readonly cause: string;
  /** The server answered and said no, so waiting alone will not help. */
  readonly refused: boolean;
}

const LOGIN_REFUSALS: readonly string[] = [
  ErrorCode.AuthorizationViolation,
  ErrorCode.AuthenticationExpired,
  ErrorCode.AccountExpired,
];

/** The server's permissions do not let this user publish or subscribe to a subject. */
export class PermissionError extends Error {
  constructor(
    readonly operation: 'publish' | 'subscribe',
    readonly subject: string,
  ) {
    super(`this user has no permission to ${operation} to ${subject}`);
  }
}

export function toFailure(thrown: unknown): Failure {
  // A host with several addresses fails with one error for each, and no message of its own.
  const wrapped = (thrown instanceof NatsError && thrown.chainedError) || thrown;
  const error: unknown = wrapped instanceof AggregateError ? wrapped.errors[0] : wrapped;
  return {
    cause: redactUrls(messageOf(error)),
    refused:
      thrown instanceof PermissionError ||
      (thrown instanceof NatsError && LOGIN_REFUSALS.includes(thrown.code)),
  };
}

export function describeFailure({ cause, refused }: Failure): string {
  return `NATS ${refused ? 'refuses this process' : 'cannot be reached'}: ${cause}.`;
}
