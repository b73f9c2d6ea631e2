import assert from 'node:assert/strict';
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
