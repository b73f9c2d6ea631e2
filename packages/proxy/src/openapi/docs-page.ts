import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { builtFile } from '@troupe/shared/process/installation';

/** Each comes after those that it imports, so that joined they are one module. */
const SCRIPTS = [
  'element.js',
  'schemas.js',
  'file-picker.js',
  'editors.js',
  'headers.js',
  'request-form.js',
  'result.js',
  'exchange.js',
  'job.js',
  'endpoint.js',
  'page.js',
];

interface DocsPage {
  html: string;
  contentSecurityPolicy: string;
}

let page: DocsPage | undefined;

/** The page at `/-/docs`. It is one response, and draws itself from `/-/openapi.json`. */
export function docsPage(): DocsPage {
  page ??= assemble();
  return page;
}

function assemble(): DocsPage {
  const style = asset('page.css');
  const script = SCRIPTS.map((name) => asset(name).replace(/^import .*\n/gm, '')).join('\n');
  const html = asset('page.html')
    .replace('<!-- style -->', () => `<style>${style}</style>`)
    .replace('<!-- script -->', () => `<script type="module">${script}</script>`);
  const contentSecurityPolicy = [
    "default-src 'none'",
    `script-src ${hashSource(script)}`,
    `style-src ${hashSource(style)}`,
    "connect-src 'self'",
    'img-src blob: data:',
    'media-src blob:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
  return { html, contentSecurityPolicy };
}

/** A browser hashes inline text after it has turned CRLF into LF. */
function asset(name: string): string {
  return readFileSync(builtFile(`assets/docs/${name}`), 'utf8').replaceAll('\r\n', '\n');
}

function hashSource(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}
