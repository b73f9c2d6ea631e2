/** Who sent an outside request, and what they asked for. */
export interface Client {
  /** An IPv4 or IPv6 address, with no port. */
  readonly address: string;
  readonly protocol: 'http' | 'https';
  /** As in a `Host` header, so with the port if there is one. */
  readonly host: string;
}

/**
 * One string, like a query's headers. The usual client, which speaks plain HTTP and whose `Host`
 * header stands, is its bare address: a proxy then makes nothing new for each request.
 */
export function packClient(address: string, protocol: Client['protocol'], host?: string): string {
  return host === undefined ? `${address}\n${protocol}` : `${address}\n${protocol}\n${host}`;
}

export function unpackClient(packed: string, headers: Headers): Client {
  const [address = '', protocol, host = headers.get('host') ?? ''] = packed.split('\n');
  return { address, protocol: protocol === 'https' ? protocol : 'http', host };
}

/** Each proxy on the way may add its own scheme to `x-forwarded-proto`. The first is the client's. */
export function forwardedProtocol(header: string | null | undefined): Client['protocol'] {
  return /^https\s*(,|$)/i.test(header ?? '') ? 'https' : 'http';
}
