import assert from 'node:assert/strict';
import { join } from 'node:path';
import { SignJWT, UnsecuredJWT } from 'jose';
import { execute, expectError, ROOT, useCluster } from '../support/index.js';

const FOLDER = join(ROOT, 'examples/sign-in');
const env = { JWT_SECRET: 'a secret of thirty-two characters' };

describe('the sign-in example', () => {
  const cluster = useCluster({ app: join(FOLDER, 'app.ts'), env });
  const claimsOf = (sub: string) => ({ sub, aud: 'notes', exp: Date.now() / 1000 + 3600 });
  const sign = (claims, secret = env.JWT_SECRET) =>
    new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(secret));
  const bearing = (token: string, more = {}) => ({
    headers: { authorization: `Bearer ${token}`, ...more },
  });

  it("keeps each user's notes apart, whichever key the client names", async () => {
    const { stdout } = await execute(process.execPath, [join(FOLDER, 'token.mjs'), 'ada'], { env });
    const ada = bearing(stdout.trim());
    assert.deepEqual(await cluster.call('/add', { text: 'Buy cards' }, ada), { count: 1 });
    assert.deepEqual(await cluster.call('/list', undefined, ada), ['Buy cards']);
    const bob = bearing(await sign(claimsOf('bob')), { 'x-troupe-key': 'ada' });
    assert.deepEqual(await cluster.call('/list', undefined, bob), []);
  });

  it('refuses a token that is missing, forged, unsigned, expired or for another service', async () => {
    const claims = claimsOf('ada');
    for (const token of [
      '',
      await sign(claims, 'another secret, of the same length'),
      new UnsecuredJWT(claims).encode(),
      await sign({ ...claims, exp: 1 }),
      await sign({ ...claims, aud: 'mail' }),
    ]) {
      const response = await cluster.post('/list', undefined, bearing(token));
      assert.equal(response.headers.get('www-authenticate'), 'Bearer');
      await expectError(response, 401);
    }
  });

  it('limits the rate of one user, and not of the others', async () => {
    const eve = bearing(await sign(claimsOf('eve')));
    const responses = await Promise.all(
      Array.from({ length: 25 }, () => cluster.post('/list', undefined, eve)),
    );
    const refused = responses.filter(({ ok }) => !ok);
    assert.deepEqual(
      refused.map(({ status }) => status),
      Array(5).fill(429),
    );
    assert.ok(Number(refused[0].headers.get('retry-after')) >= 1);
    await cluster.call('/list', undefined, bearing(await sign(claimsOf('dan'))));
  });
});
