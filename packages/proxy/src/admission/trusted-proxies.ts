import { BlockList, isIP } from 'node:net';
import { forwardedProtocol, packClient } from '@troupe/protocol/call/client';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { KnownHeaders } from './request-headers.js';

const HOST = /^([\w.-]{1,253}|\[[\da-f:.]{2,45}\])(:\d{1,5})?$/i;

/** The other end of a client's connection. */
export interface Peer {
  /** From `plainAddress`. */
  address: string;
  /** gRPC's `:authority`. Over HTTP, the `Host` header says it. */
  host?: string | undefined;
}

/** A socket that listens on `::` shows an IPv4 peer as `::ffff:203.0.113.7`. */
export function plainAddress(address = ''): string {
  return address.replace(/^::ffff:(?=\d+\.)/i, '');
}

/** The peers of `--trust-proxy`, whose `x-forwarded-*` headers are believed. */
export class TrustedProxies {
  #list: BlockList | undefined;

  /** Addresses or CIDRs, comma-separated. */
  constructor(flag = '') {
    for (const entry of listOf(flag)) if (entry !== '') this.#add(entry);
  }

  /** Who is behind a request, in the form of `Query.client`. */
  clientOf(peer: Peer, headers: KnownHeaders): string {
    if (!this.#has(peer.address)) {
      return peer.host === undefined ? peer.address : packClient(peer.address, 'http', peer.host);
    }
    // Each proxy appends the peer that it saw, and whatever comes before may be the client's
    // invention. So the list is read from its end, and only for as long as proxies are trusted.
    let { address } = peer;
    let hops = 0;
    for (const entry of listOf(headers['x-forwarded-for']).reverse()) {
      const earlier = addressIn(entry);
      if (earlier === undefined) break;
      address = earlier;
      hops++;
      if (!this.#has(address)) break;
    }
    // Some proxies append to this header too, and others pass on the first one's.
    const hosts = listOf(headers['x-forwarded-host']);
    const host = hosts.at(-Math.max(1, hops)) ?? hosts[0] ?? '';
    const protocol = forwardedProtocol(headers['x-forwarded-proto']);
    return packClient(address, protocol, HOST.test(host) ? host : peer.host);
  }

  #has(address: string): boolean {
    return this.#list?.check(address, familyOf(address)) ?? false;
  }

  #add(entry: string): void {
    const [, address = '', prefix] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(entry) ?? [];
    const allBits = familyOf(address) === 'ipv6' ? 128 : 32;
    const bits = Number(prefix ?? allBits);
    if (!isIP(address) || bits > allBits) {
      throw new OperatorError(
        `--trust-proxy takes addresses or CIDRs, such as 127.0.0.1,10.0.0.0/8. ` +
          `${JSON.stringify(entry)} is neither.`,
      );
    }
    this.#list ??= new BlockList();
    this.#list.addSubnet(address, bits, familyOf(address));
  }
}

function listOf(text: string | undefined): string[] {
  return text?.split(',').map((entry) => entry.trim()) ?? [];
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return address.includes(':') ? 'ipv6' : 'ipv4';
}

/** Some load balancers add the port, as in `203.0.113.7:4711` and `[2001:db8::7]:4711`. */
function addressIn(entry: string): string | undefined {
  const [, bracketed, dotted] = /^(?:\[(.+)\]|([\d.]+))(?::\d+)?$/.exec(entry) ?? [];
  const address = bracketed ?? dotted ?? entry;
  return isIP(address) ? plainAddress(address) : undefined;
}
