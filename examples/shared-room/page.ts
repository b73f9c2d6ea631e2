import { readFile } from 'node:fs/promises';

const FILES = new Map([
  ['/', { name: 'index.html', type: 'text/html' }],
  ['/chat.js', { name: 'chat.js', type: 'text/javascript' }],
  ['/style.css', { name: 'style.css', type: 'text/css' }],
]);

export async function servePage(request: Request): Promise<Response> {
  const file = FILES.get(new URL(request.url).pathname);
  if (!file) return new Response('Not found', { status: 404 });
  return new Response(await readFile(new URL(`public/${file.name}`, import.meta.url)), {
    headers: {
      'content-type': `${file.type}; charset=utf-8`,
      'content-security-policy': "default-src 'self'",
    },
  });
}
