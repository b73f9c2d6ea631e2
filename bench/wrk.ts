import { fileURLToPath } from 'node:url';
import { succeed } from '../test/support/process.js';
import { TemporaryFolder } from '../test/support/project.js';

const SCRIPT = fileURLToPath(new URL('./check-replies.lua', import.meta.url));
/** Under load, V8 takes this long to compile several processes' code on two cores. */
const WARM_UP_SECONDS = 5;

export const SMALL_JSON = JSON.stringify({ text: 'the quick brown fox', values: [1, 2, 3, 4] });

export interface Load {
  path: string;
  connections: number;
  /** A string is sent as JSON, and anything else as bytes. Default: a small JSON object. */
  body?: string | Uint8Array;
  headers?: Record<string, string>;
  /** Default: the body. */
  expected?: string;
  /** For a reply that is a number: how far it may be from the expected one. */
  tolerance?: number;
  keys?: number;
}

export interface Measured {
  requests: number;
  perSecond: number;
  p50Ms: number;
}

/** Rejects if any request fails or any reply is wrong: such a figure would mean nothing. */
export async function wrk(url: string, load: Load, seconds: number): Promise<Measured> {
  const { path, connections, body = SMALL_JSON, expected = body, keys = 0, tolerance = '' } = load;
  const files = new TemporaryFolder({ body, expected });
  const type = typeof body === 'string' ? 'application/json' : 'application/octet-stream';
  const options = ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout', '30s', '-s', SCRIPT];
  for (const [name, value] of Object.entries(load.headers ?? {})) {
    options.push('-H', `${name}: ${value}`);
  }
  const scriptArguments = [
    files.path('body'),
    type,
    files.path('expected'),
    `${keys}`,
    `${tolerance}`,
  ];
  try {
    const output = await succeed('wrk', [...options, url + path, '--', ...scriptArguments]);
    const result = JSON.parse(output.trim().split('\n').at(-1) as string);
    if (result.failed > 0 || result.requests === 0) {
      throw new Error(`${result.failed} of ${result.requests} requests to ${url}${path} failed.`);
    }
    return { ...result, perSecond: result.requests / result.seconds };
  } finally {
    files.close();
  }
}

export async function measure(
  url: string,
  load: Load,
  seconds: number,
  warmUpSeconds = WARM_UP_SECONDS,
): Promise<Measured> {
  await wrk(url, load, warmUpSeconds);
  return wrk(url, load, seconds);
}

export async function warmUp(url: string, load: Load): Promise<void> {
  await wrk(url, load, WARM_UP_SECONDS);
}
