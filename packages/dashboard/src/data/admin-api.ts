import { recall, remember } from './storage.js';

const TIMEOUT_MS = 5000;

/** A `status` of 0 means that there was no answer. */
export class AdminError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The token can run code, so it is kept only as long as the tab. */
let token = recall('sessionStorage', 'token') ?? '';

export function hasToken(): boolean {
  return token !== '';
}

export function setToken(value: string): void {
  token = value;
  remember('sessionStorage', 'token', value);
}

export function pathOf(...segments: string[]): string {
  return segments.map(encodeURIComponent).join('/');
}

export function get<Result>(path: string, query: Record<string, string> = {}): Promise<Result> {
  const given = Object.entries(query).filter(([, value]) => value !== '');
  return request('GET', given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path);
}

export function post<Result>(path: string, body?: object): Promise<Result> {
  return request('POST', path, body && JSON.stringify(body));
}

export function remove<Result>(path: string): Promise<Result> {
  return request('DELETE', path);
}

async function request<Result>(method: string, path: string, body?: string): Promise<Result> {
  const headers = new Headers(body ? { 'content-type': 'application/json' } : {});
  try {
    if (token) headers.set('authorization', `Bearer ${token}`);
  } catch {
    throw new AdminError(401, 'The token has characters that no token has.');
  }
  // Relative, so that the page also works behind a reverse proxy's prefix.
  const response = await fetch(`api/${path}`, {
    method,
    headers,
    body,
    cache: 'no-store',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new AdminError(0, 'The controller does not answer.');
  });
  const result = await response.json().catch(() => undefined);
  if (response.ok && (body || result)) return result;
  const message = result?.error?.message ?? `The controller answered ${response.status}.`;
  throw new AdminError(response.status, String(message));
}
