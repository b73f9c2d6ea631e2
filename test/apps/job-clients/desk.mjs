// An actor behind a sign-in, whose plain call is a job.
import { api, context, deployment, job, ServeError } from 'troupe-serve';

class Desk {
  state = {};
  call = api(job(() => ({ key: context().key })));
  remind = api(() => this.call(undefined, { delayMs: 10 }));
}

function signIn(call, next) {
  if (call.headers.get('authorization') !== 'Bearer ok') throw new ServeError(401, 'Sign in.');
  return next();
}

export default deployment(Desk, { actor: {}, middleware: [signIn] }).bind();
