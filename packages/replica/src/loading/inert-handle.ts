import { OperatorError } from '@troupe/shared/errors/operator-error';

/** For a constructor to hold while it is described. The router and the codec load with the first. */
export async function inertHandle(deployment: string): Promise<object> {
  const { makeHandle } = await import('@troupe/router/handle');
  const router = (): never => {
    throw new OperatorError(`A constructor called ${deployment}. Call handles from setup() on.`);
  };
  return makeHandle({ deployment, router, watches: router, caller: () => undefined });
}
