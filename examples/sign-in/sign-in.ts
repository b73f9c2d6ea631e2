import { errors, jwtVerify } from 'jose';
import { type Middleware, ServeError } from 'troupe-serve';

declare module 'troupe-serve' {
  interface Locals {
    user: string;
  }
}

/** For an identity provider's tokens, give `jwtVerify` jose's `createRemoteJWKSet(url)` instead. */
export function signingKey(): Uint8Array {
  const secret = process.env.JWT_SECRET ?? '';
  if (secret.length < 32) throw new Error('Set JWT_SECRET to 32 random characters or more.');
  return new TextEncoder().encode(secret);
}

async function userOf(token: string): Promise<string | undefined> {
  const rules = { algorithms: ['HS256'], audience: 'notes', requiredClaims: ['exp'] };
  try {
    const { sub } = (await jwtVerify(token, signingKey(), rules)).payload;
    return typeof sub === 'string' ? sub : undefined;
  } catch (error) {
    if (error instanceof errors.JOSEError) return undefined;
    throw error;
  }
}

export const signIn: Middleware = async (call, next) => {
  const [, token] = /^Bearer (\S+)$/i.exec(call.headers.get('authorization') ?? '') ?? [];
  const user = token && (await userOf(token));
  if (!user) {
    call.responseHeaders.set('www-authenticate', 'Bearer');
    throw new ServeError(401, 'Send a valid token: Authorization: Bearer <token>.');
  }
  call.locals.user = user;
  call.responseHeaders.set('cache-control', 'private');
  return next();
};
