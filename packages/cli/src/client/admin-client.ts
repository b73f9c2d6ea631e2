import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AdminRequest } from '@troupe/controller/admin/admin-request';
import type { Release } from '@troupe/protocol/control/application';
import type { ClusterStatus, LogPage, ScaleRequest } from '@troupe/protocol/control/status';
import type { BlobTarget } from '@troupe/release/blobs/upload-snapshot';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { isLoopback } from '@troupe/shared/process/listen';
import { readToken } from '../admin-token.js';
import type { ClientFlags } from '../flags.js';

const REQUEST_TIMEOUT_MS = 60_000;
/** Longer than a standby takes to become the leader. */
const TAKEOVER_PATIENCE_MS = 12_000;
const RETRY_MS = 250;

type Send = (request: AdminRequest) => Promise<{ status: number; body: Uint8Array }>;

/** The controller could not be reached, or could not answer just now. Asking again may work. */
export class ControllerUnavailable extends OperatorError {}

const segment = encodeURIComponent;

export class AdminClient implements BlobTarget {
  constructor(private readonly send: Send) {}

  static connect({ address, token, stateDir }: ClientFlags): AdminClient {
    // This machine's token is sent to no other machine unasked.
    const bearer =
      token ?? (isThisMachine(new URL(address).hostname) ? readToken(stateDir) : undefined);
    return new AdminClient(async ({ method, url, body }) => {
      try {
        const response = await fetch(address + url, {
          method,
          headers: bearer === undefined ? {} : { authorization: `Bearer ${bearer}` },
          body: body.length > 0 ? body : null,
          signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
        });
        return { status: response.status, body: new Uint8Array(await response.arrayBuffer()) };
      } catch (error) {
        throw new ControllerUnavailable(
          `Cannot reach a controller at ${address} (${messageOf((error as Error).cause ?? error)}). ` +
            'Start one with `troupe start` or `troupe run`, or pass --address.',
        );
      }
    });
  }

  status(): Promise<ClusterStatus> {
    return this.#request('GET', '/api/status');
  }

  logs(query: URLSearchParams): Promise<LogPage> {
    return this.#request('GET', `/api/logs?${query}`);
  }

  async missing(hashes: string[]): Promise<string[]> {
    return (await this.#request<{ missing: string[] }>('POST', '/api/blobs/missing', { hashes }))
      .missing;
  }

  put(hash: string, bytes: Uint8Array): Promise<void> {
    return this.#request('PUT', `/api/blobs/${hash}`, bytes);
  }

  deploy(application: string, release: Release, initial: boolean): Promise<void> {
    const path = `/api/applications/${segment(application)}${initial ? '?initial' : ''}`;
    return this.#request('PUT', path, release);
  }

  rollback(application: string, to: string | undefined): Promise<{ release: string }> {
    const query = to === undefined ? '' : `?to=${segment(to)}`;
    return this.#request('POST', `/api/applications/${segment(application)}/rollback${query}`);
  }

  remove(application: string, purge: boolean): Promise<void> {
    return this.#request('DELETE', `/api/applications/${segment(application)}?purge=${purge}`);
  }

  scale(application: string, deployment: string, request: ScaleRequest): Promise<void> {
    const path = `/api/applications/${segment(application)}/deployments/${segment(deployment)}/scale`;
    return this.#request('POST', path, request);
  }

  async #request<Answer>(method: string, url: string, content?: object): Promise<Answer> {
    const body =
      content instanceof Uint8Array ? content : Buffer.from(JSON.stringify(content) ?? '');
    const giveUpAt = performance.now() + TAKEOVER_PATIENCE_MS;
    for (;;) {
      const response = await this.send({ method, url, body });
      const answer = parseAnswer(response.body);
      if (response.status === 200) return answer as Answer;
      const { code, message = `The controller answered ${response.status}.` } = answer.error ?? {};
      if (code !== 'no_leader' || performance.now() > giveUpAt) {
        throw response.status === 503
          ? new ControllerUnavailable(message)
          : new OperatorError(message);
      }
      await sleep(RETRY_MS);
    }
  }
}

function parseAnswer(body: Uint8Array): { error?: { code?: string; message?: string } } {
  try {
    return Object(JSON.parse(Buffer.from(body).toString()));
  } catch {
    throw new OperatorError("What answered is not Troupe's admin API. Check --address.");
  }
}

function isThisMachine(host: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return isLoopback(host) || host === '0.0.0.0' || own.some(({ address }) => address === host);
}
