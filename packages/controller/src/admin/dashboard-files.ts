import { readFileSync } from 'node:fs';
import { builtFile } from '@troupe/shared/process/installation';

export interface DashboardFile {
  headers: Record<string, string>;
  body: Uint8Array;
}

/** A fixed list, so that no part of a request ever becomes a file's path. */
const FILES = new Map<string, [name: string, type: string]>([
  ['/', ['index.html', 'text/html; charset=utf-8']],
  ['/dashboard.js', ['dashboard.js', 'text/javascript; charset=utf-8']],
  ['/dashboard.css', ['dashboard.css', 'text/css; charset=utf-8']],
  ['/icon.svg', ['icon.svg', 'image/svg+xml']],
]);

/** The page holds a token that can run code, so it loads nothing from elsewhere and is not framed. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

const bodies = new Map<string, Uint8Array>();

/** The dashboard's page or one of its assets. They hold no data, so they need no token. */
export function dashboardFile(path: string): DashboardFile | undefined {
  const file = FILES.get(path);
  if (!file) return undefined;
  const [name, type] = file;
  const body = bodies.get(name) ?? readFileSync(builtFile(`dashboard/${name}`));
  bodies.set(name, body);
  return {
    headers: {
      'content-type': type,
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
      'cache-control': 'no-cache',
    },
    body,
  };
}
