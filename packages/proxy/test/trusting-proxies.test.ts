import assert from 'node:assert/strict';
import { unpackClient } from '@troupe/protocol/call/client';
import { plainAddress, TrustedProxies } from '../src/admission/trusted-proxies.js';

const trusted = new TrustedProxies('127.0.0.1, 10.0.0.0/8,fd00::/8,');

function clientOf(peer: string, forwarded: Record<string, string | undefined>, proxies = trusted) {
  const headers = Object.entries(forwarded).map(([name, value]) => [`x-forwarded-${name}`, value]);
  const packed = proxies.clientOf({ address: plainAddress(peer) }, Object.fromEntries(headers));
  return unpackClient(packed, new Headers({ host: 'inner:8000' }));
}

describe('--trust-proxy', () => {
  it('believes nothing from a peer that is not listed, and nobody by default', () => {
    const claims = { for: '10.0.0.1', proto: 'https', host: 'shop.example' };
    const own = { address: '192.0.2.1', protocol: 'http', host: 'inner:8000' };
    assert.deepEqual(clientOf('::ffff:192.0.2.1', claims), own);
    assert.equal(clientOf('127.0.0.1', claims, new TrustedProxies()).address, '127.0.0.1');
  });

  it('takes the last address that is not a trusted proxy', () => {
    for (const [list, address] of [
      [undefined, '127.0.0.1'],
      ['', '127.0.0.1'],
      ['203.0.113.7', '203.0.113.7'],
      ['10.9.9.9, 203.0.113.7,10.0.0.1, fd00::1', '203.0.113.7'],
      ['10.0.0.2, 10.0.0.1', '10.0.0.2'],
      ['203.0.113.7:4711', '203.0.113.7'],
      ['[2001:db8::7]:4711', '2001:db8::7'],
      ['::ffff:203.0.113.7', '203.0.113.7'],
      ['203.0.113.7, unknown, 10.0.0.1', '10.0.0.1'],
      ['<script>', '127.0.0.1'],
    ]) {
      assert.equal(clientOf('::ffff:127.0.0.1', { for: list }).address, address, list);
    }
  });

  it('takes the host that the outermost trusted proxy saw, if it is a host', () => {
    for (const [hops, list, host] of [
      ['203.0.113.7', 'forged.example, shop.example:8443', 'shop.example:8443'],
      ['203.0.113.7, 10.0.0.1', 'shop.example, balancer', 'shop.example'],
      ['203.0.113.7, 10.0.0.1', 'shop.example', 'shop.example'],
      [undefined, '[2001:db8::7]:80', '[2001:db8::7]:80'],
      [undefined, 'user@shop.example/path', 'inner:8000'],
    ]) {
      assert.equal(clientOf('10.0.0.5', { for: hops, host: list }).host, host, list);
    }
  });

  it('names an entry that is no address or CIDR', () => {
    for (const entry of ['localhost', 'true', '10.0.0.0/33', '10.0.0.0/', '::1/129', '10.0.0']) {
      const names = ({ message }: Error) => message.includes(`"${entry}" is neither`);
      assert.throws(() => new TrustedProxies(`127.0.0.1,${entry}`), names);
    }
  });
});
