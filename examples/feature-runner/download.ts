import { ServeError } from 'troupe-serve';

const TIMEOUT_MS = 5000;
const MOST_BYTES = 1024 * 1024;
const MOST_REDIRECTS = 3;

/** Fetches a text that a client named. Every failure is a `ServeError`, fit to show that client. */
export async function download(
  url: string,
  allowedOrigins: string[],
  cancelled: AbortSignal,
): Promise<string> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const signal = AbortSignal.any([cancelled, timeout]);
    return await readText(await follow(new URL(url), allowedOrigins, signal));
  } catch (error) {
    if (error instanceof ServeError) throw error;
    throw failed(timeout.aborted ? `it took over ${TIMEOUT_MS} ms` : 'the connection failed');
  }
}

/** Follows redirects by hand, or an allowed origin could send us on to any other. */
async function follow(first: URL, allowed: string[], signal: AbortSignal): Promise<Response> {
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    if (!allowed.includes(url.origin)) {
      throw new ServeError(403, `${url.origin} is not among this application's allowedOrigins.`);
    }
    const response = await fetch(url, { redirect: 'manual', signal });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.status < 400 && response.headers.get('location');
    if (!location) throw failed(`the server answered ${response.status}`);
    url = new URL(location, url);
  }
  throw failed(`it was redirected more than ${MOST_REDIRECTS} times`);
}

async function readText({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MOST_BYTES) throw failed(`it is larger than ${MOST_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function failed(cause: string): ServeError {
  return new ServeError(422, `Cannot download the URL: ${cause}.`, { code: 'download_failed' });
}
