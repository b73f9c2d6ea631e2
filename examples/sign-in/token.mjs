// Stands where an identity provider would: `node token.mjs ada` prints a token for that user.
import { SignJWT } from 'jose';

const [user] = process.argv.slice(2);
const secret = process.env.JWT_SECRET;
if (!user || !secret) {
  console.error('Usage: JWT_SECRET=<secret> node token.mjs <user>');
  process.exit(2);
}

const token = new SignJWT()
  .setProtectedHeader({ alg: 'HS256' })
  .setSubject(user)
  .setAudience('notes')
  .setExpirationTime('1h');
console.log(await token.sign(new TextEncoder().encode(secret)));
