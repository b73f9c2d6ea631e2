import type { IncomingHttpHeaders } from 'node:http';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Logger } from '@troupe/shared/log/logger';
import { isLoopback, listen } from '@troupe/shared/process/listen';
import type { Election } from '../election/election.js';
import { refuseForeignPages, requireToken } from './access.js';
import { type AdminResponse, errorResponse, textResponse } from './admin-request.js';
import { createLimitedServer, type Exchange } from './client-limits.js';
import { dashboardFile } from './dashboard-files.js';

const NO_BODY = new Uint8Array();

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
  election: Election,
  log: Logger,
): Promise<AdminServer> {
  const { host, token } = settings;
  if (token === undefined && !isLoopback(host)) throw new Error('Off loopback a token is needed.');

  function mayRead(headers: IncomingHttpHeaders): boolean {
    try {
      if (isLoopback(host)) refuseForeignPages(headers);
      if (token !== undefined) requireToken(headers, token);
      return true;
    } catch {
      return false;
    }
  }

  async function answer(exchange: Exchange): Promise<void> {
    const { method = 'GET', url = '/', headers } = exchange.request;
    const path = url.split('?')[0] as string;
    const reads = method === 'GET' || method === 'HEAD';
    if (reads && path === '/-/livez') return send(exchange, textResponse('ok\n'));
    if (reads && path === '/-/healthz')
      return send(exchange, checkHealth(election, mayRead(headers)));
    if (!(reads && path === '/metrics')) {
      if (isLoopback(host)) refuseForeignPages(headers);
      // The dashboard's files hold no data, and must load before the page can ask for the token.
      const file = reads ? dashboardFile(path) : undefined;
      if (file) return exchange.send(200, file.headers, file.body);
      if (token !== undefined) requireToken(headers, token);
    }
    const body = reads ? NO_BODY : await exchange.readBody();
    send(exchange, await election.handle({ method, url, body }));
  }

  const server = createLimitedServer((exchange) => {
    answer(exchange).catch((error: unknown) => {
      // A client that has hung up needs no answer, and its going is no failure to log.
      if (exchange.request.socket.writable) send(exchange, errorResponse(error, log));
    });
  });
  const url = await listen(server, settings, '--admin-port');
  return { url, close: () => server.close().closeAllConnections() };
}

/**
 * Only the controller's own faults fail the check, since restarting it would mend no other. The
 * rest follow the "ok", for a client that may read status: they can quote an application's errors.
 */
function checkHealth({ faults, settled, leader }: Election, detailed: boolean): AdminResponse {
  if (faults.length > 0) throw new ServeError(503, faults.join(' '));
  if (!settled) throw new ServeError(503, 'The controller is starting.');
  const problems = (detailed && leader?.status().problems) || [];
  const lines = ['ok', ...problems.map(({ source, message }) => `${source}: ${message}`)];
  return textResponse(`${lines.join('\n')}\n`);
}

function send(exchange: Exchange, { status, contentType, body }: AdminResponse): void {
  const headers = {
    'content-type': contentType,
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
    ...(status === 413 && { connection: 'close' }),
  };
  exchange.send(status, headers, body);
}
