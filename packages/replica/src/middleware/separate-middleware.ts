import type { DeploymentOptions } from '@troupe/sdk/deployment';
import type { Middleware } from '@troupe/sdk/middleware';
import { OperatorError } from '@troupe/shared/errors/operator-error';

/**
 * Takes `middleware` out of a deployment's options, since the rest goes into a release as data.
 * A slip in it would serve requests unchecked, so it stops the start.
 */
export function separateMiddleware(
  given: DeploymentOptions,
  deployment: string,
  ingress: string,
): { options: DeploymentOptions; middleware: readonly Middleware[] | undefined } {
  if (!('middleware' in Object(given))) return { options: given, middleware: undefined };
  const { middleware = [], ...options } = given;
  if (!Array.isArray(middleware)) {
    throw new OperatorError(
      `The middleware of ${deployment} must be a list of functions: { middleware: [signIn] }.`,
    );
  }
  const stray = middleware.findIndex((each) => typeof each !== 'function');
  if (stray >= 0) {
    throw new OperatorError(
      `middleware[${stray}] of ${deployment} must be a function, not ${typeof middleware[stray]}.`,
    );
  }
  if (middleware.length > 0 && deployment !== ingress) {
    throw new OperatorError(
      `${deployment} has middleware, which would never run: only the ingress takes requests from ` +
        `outside, and handle calls skip it. Give it to ${ingress}.`,
    );
  }
  return { options, middleware: middleware.length > 0 ? [...middleware] : undefined };
}
