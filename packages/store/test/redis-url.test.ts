import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseRedisUrl } from '../src/redis/redis-url.js';

describe('reading a Redis URL', () => {
  it('gives defaults to a bare host', () => {
    assert.deepEqual(parseRedisUrl('redis://cache'), {
      label: 'cache:6379',
      hosts: [{ host: 'cache', port: 6379 }],
      tls: false,
      db: 0,
      username: undefined,
      password: undefined,
    });
  });

  it('reads TLS, IPv6, a user and a database', () => {
    const { hosts, tls, db, username } = parseRedisUrl('rediss://app:x@[::1]:7000/3');
    assert.deepEqual([hosts, tls, db, username], [[{ host: '::1', port: 7000 }], true, 3, 'app']);
  });

  it('reads passwords escaped or as they are', () => {
    const cases = { ':a%40b%2F': 'a@b/', ':a@b/c+d=:#?': 'a@b/c+d=:#?', alone: 'alone' };
    for (const [written, password] of Object.entries(cases)) {
      const address = parseRedisUrl(`redis://${written}@cache:1/`);
      assert.deepEqual([address.password, address.label], [password, 'cache:1']);
    }
  });

  it('reads sentinels, the master and their own password', () => {
    const address = parseRedisUrl('redis+sentinel://:pw@a:1,b/main/2?sentinelPassword=x+y%26');
    assert.equal(address.label, 'a:1,b:26379 (Sentinel, master main)');
    assert.deepEqual([address.db, address.password], [2, 'pw']);
    assert.deepEqual(address.sentinel, { master: 'main', username: undefined, password: 'x+y&' });
  });

  it('reads any password in which only what the manual says is escaped', () => {
    const text = fc.string({ minLength: 1 }).map((inner) => `x${inner}x`);
    const property = fc.property(text, text, (password, sentinelPassword) => {
      const first = password.replaceAll('%', '%25');
      const second = sentinelPassword.replace(/[%@&]/g, encodeURIComponent);
      const url = `rediss+sentinel://u:${first}@s_1:1,[::1]/my%20master/4?sentinelPassword=${second}`;
      const address = parseRedisUrl(url);
      assert.deepEqual([address.password, address.sentinel.password], [password, sentinelPassword]);
      assert.equal(address.label, 's_1:1,::1:26379 (Sentinel, master my master)');
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('reads any text, or refuses it in its own words', () => {
    const piece = fc.oneof(fc.constantFrom(...':@/?#,[]%\\', 'a', '1', '::1'), fc.string());
    const scheme = fc.constantFrom('redis://', 'redis+sentinel://');
    const property = fc.property(scheme, fc.array(piece), (start, pieces) => {
      try {
        parseRedisUrl(start + pieces.join(''));
      } catch (error) {
        assert.match(error.message, /^The Redis URL /);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  const malformed = {
    'cache:6379/hunter2': /cannot be read/,
    'http://:hunter2@cache': /cannot be read/,
    'redis://user:hunter2': /bad host or port/,
    'redis://:hunter2@cache:99999': /bad host or port/,
    'redis://:hunter2@a,b': /several hosts/,
    'redis://cache/hunter2': /not a number/,
    'redis://cache?password=hunter2': /unknown parameter/,
    'redis://:hunter2%@cache': /%25/,
    'redis+sentinel://:hunter2@a:1': /name the master/,
    'redis+sentinel://a:1/main?sentinelPassword=x@hunter2/y': /%40/,
  };
  for (const [url, cause] of Object.entries(malformed)) {
    it(`refuses ${url} without quoting it`, () => {
      assert.throws(() => parseRedisUrl(url), cause);
      assert.throws(
        () => parseRedisUrl(url),
        (error: Error) => !error.message.includes('hunter2'),
      );
    });
  }
});
