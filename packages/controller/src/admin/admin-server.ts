import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Logger } from '@troupe/shared/log/logger';
import { isLoopback, listen } from '@troupe/shared/process/listen';
import type { Controller } from '../controller.js';
import { refuseForeignPages, requireToken } from './access.js';
import { type AdminResponse, errorResponse } from './admin-request.js';
import { dashboardFile } from './dashboard-files.js';

const MAX_BODY_BYTES = 16 * 1024 * 1024;
const HEALTHY: AdminResponse = {
  status: 200,
  contentType: 'text/plain',
  body: Buffer.from('ok\n'),
};

export interface AdminSettings {
  host: string;
  port: number;
  token: string | undefined;
}

export interface AdminServer {
  url: string;
  close(): void;
}

export async function startAdminServer(
  settings: AdminSettings,
  controller: Controller,
  log: Logger,
): Promise<AdminServer> {
  const { host, token } = settings;
  if (token === undefined && !isLoopback(host)) throw new Error('Off loopback a token is needed.');

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url = '/', headers } = request;
    const path = url.split('?')[0] as string;
    const reads = method === 'GET' || method === 'HEAD';
    if (reads && path === '/-/healthz') {
      if (!controller.healthy) throw new ServeError(503, 'The controller is starting.');
      return send(response, HEALTHY);
    }
    if (!(reads && path === '/metrics')) {
      if (isLoopback(host)) refuseForeignPages(headers);
      // The page's own files hold no data, and it is the page that asks for the token.
      const file = reads ? dashboardFile(path) : undefined;
      if (file) return void response.writeHead(200, file.headers).end(file.body);
      if (token !== undefined) requireToken(headers, token);
    }
    send(response, await controller.handle({ method, url, body: await readBody(request) }));
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error: unknown) => {
      if (!response.destroyed) send(response, errorResponse(error, log));
    });
  });
  const url = await listen(server, settings, '--admin-port');
  return { url, close: () => server.close().closeAllConnections() };
}

async function readBody(request: IncomingMessage): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new ServeError(413, `The limit is ${MAX_BODY_BYTES} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function send(response: ServerResponse, { status, contentType, body }: AdminResponse): void {
  response.writeHead(status, {
    'content-type': contentType,
    'content-length': body.length,
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
    ...(status === 413 && { connection: 'close' }),
  });
  response.end(body);
}
