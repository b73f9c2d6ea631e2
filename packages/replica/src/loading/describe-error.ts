import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf, toError } from '@troupe/shared/errors/thrown';
import { builtFile } from '@troupe/shared/process/installation';

const MAX_FRAMES = 6;

/** The lines of a stack that are in the user's own code, which are the ones that help. */
export function userFrames({ stack = '' }: Error): string[] {
  const others = [builtFile(''), 'node:', 'node_modules', '<anonymous>)'];
  return String(stack)
    .split('\n')
    .filter((line) => /^\s+at /.test(line) && !others.some((part) => line.includes(part)));
}

/** The error and its place in the user's code, for an operator. It never throws. */
export function describeUserError(thrown: unknown): string {
  try {
    return describe(toError(thrown));
  } catch {
    // Its `toString`, or its cause's, is user code too.
    return messageOf(thrown);
  }
}

function describe(error: Error): string {
  if (error instanceof OperatorError) return error.message;
  // Node.js puts the place of a syntax error above the message, and in no frame.
  const lines = String(error.stack).split('\n');
  const heading = lines.findIndex((line) => line.startsWith(error.name));
  const place = error instanceof SyntaxError ? lines.slice(0, Math.max(0, heading)) : [];
  const cause = error.cause === undefined ? [] : [`Caused by ${String(error.cause)}`];
  const frames = userFrames(error).slice(0, MAX_FRAMES);
  return [String(error), ...place, ...frames, ...cause].filter(Boolean).join('\n');
}
