import { OperatorError } from '@troupe/shared/errors/operator-error';

/**
 * Sets apart the two things that `URL` cannot read: a list of hosts, and a password with a bare
 * `/`, `?` or `#`, which the manual allows.
 */
const URL_PARTS = /^redis(s)?(\+sentinel)?:\/\/(?:(.*)@)?([^/?@]+)([/?].*)?$/i;
const REDIS_PORT = 6379;
const SENTINEL_PORT = 26379;
const PARAMETERS = ['sentinelUsername', 'sentinelPassword'];

export interface RedisAddress {
  /** For messages: it holds no secret. */
  label: string;
  /** The server or, with `sentinel`, the sentinels. */
  hosts: { host: string; port: number }[];
  tls: boolean;
  db: number;
  username: string | undefined;
  password: string | undefined;
  sentinel?: { master: string; username: string | undefined; password: string | undefined };
}

/** Never quotes the URL: in a malformed one, the password could be anywhere. */
function malformed(problem: string): OperatorError {
  return new OperatorError(
    `The Redis URL ${problem}. Write redis://[user:password@]host[:port][/db], or ` +
      'redis+sentinel://[user:password@]host:port,host:port/master[/db]; rediss for TLS.',
  );
}

function decode(text: string | undefined): string | undefined {
  try {
    return text ? decodeURIComponent(text) : undefined;
  } catch {
    throw malformed('has a % that starts no escape (a percent sign is written %25)');
  }
}

function parseHost(text: string, defaultPort: number): { host: string; port: number } {
  const url = URL.parse(`redis://${text}`);
  if (!url?.hostname || url.port === '0' || /[#%]/.test(url.href)) {
    throw malformed('has a bad host or port');
  }
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || defaultPort) };
}

export function parseRedisUrl(url: string): RedisAddress {
  const parts = URL_PARTS.exec(url.trim());
  if (!parts) throw malformed('cannot be read');
  const [, tls, sentinel, credentials = '', hostList = '', rest = ''] = parts;
  // In a sentinel's password, + would be read as a space and # as the start of a fragment.
  const { pathname, searchParams: parameters } = new URL(
    `redis://host${rest.replace(/[+#]/g, encodeURIComponent)}`,
  );

  // An @ in a parameter would make the rest of that secret look like the host.
  if (credentials.includes('?sentinel')) throw malformed('has an @ in a parameter (write %40)');

  const hosts = hostList.split(',').map((h) => parseHost(h, sentinel ? SENTINEL_PORT : REDIS_PORT));
  if (!sentinel && hosts.length > 1) throw malformed('has several hosts');

  const segments = pathname.split('/').filter(Boolean);
  const master = sentinel && decode(segments.shift());
  if (sentinel && !master) throw malformed('does not name the master');
  const db = segments.join('/');
  if (!/^\d*$/.test(db)) throw malformed('has a database that is not a number');

  if ([...parameters.keys()].some((name) => !sentinel || !PARAMETERS.includes(name))) {
    throw malformed(`has an unknown parameter (Sentinel takes ${PARAMETERS.join(' and ')})`);
  }

  // As for redis-cli, credentials without a colon are a password.
  const colon = credentials.indexOf(':');
  const address: RedisAddress = {
    label: hosts.map(({ host, port }) => `${host}:${port}`).join(','),
    hosts,
    tls: Boolean(tls),
    db: Number(db),
    username: decode(credentials.slice(0, Math.max(colon, 0))),
    password: decode(credentials.slice(colon + 1)),
  };
  if (!master) return address;
  return {
    ...address,
    label: `${address.label} (Sentinel, master ${master})`,
    sentinel: {
      master,
      username: parameters.get('sentinelUsername') ?? undefined,
      password: parameters.get('sentinelPassword') ?? undefined,
    },
  };
}
