import { createHash, timingSafeEqual } from 'node:crypto';
import { jwtVerify, SignJWT } from 'jose';
import { type Middleware, ServeError } from 'troupe-serve';

declare module 'troupe-serve' {
  interface Locals {
    user: string;
  }
}

/** Read on use, not on import: `troupe deploy` loads this module on a machine without the secrets. */
function secret(name: 'PASSWORD' | 'SIGNING_KEY'): Buffer {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is empty. Serve this application by its troupe.yaml.`);
  return digest(value);
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** Everyone shares one password here. Put your own users, or your identity provider, in its place. */
export async function issueToken(user: string, password: string): Promise<string> {
  if (!timingSafeEqual(digest(password), secret('PASSWORD'))) {
    throw new ServeError(401, 'The password is wrong.');
  }
  return new SignJWT()
    .setProtectedHeader({ alg: 'HS256' })
    .setSubject(user)
    .setExpirationTime('8h')
    .sign(secret('SIGNING_KEY'));
}

/** Guards every field but `signIn`, and the Express routes too. */
export const requireUser: Middleware = async (call, next) => {
  if (call.method === 'signIn') return next();
  const token = call.headers.get('authorization')?.replace(/^Bearer /i, '') ?? '';
  const verified = await jwtVerify(token, secret('SIGNING_KEY')).catch(() => undefined);
  if (!verified?.payload.sub) throw new ServeError(401, 'Sign in.');
  call.locals.user = verified.payload.sub;
  call.responseHeaders.set('cache-control', 'private');
  return next();
};
