import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AdminRequest } from '@troupe/controller/admin/admin-request';
import type { Provenance, Release } from '@troupe/protocol/control/application';
import type { CanaryPlan } from '@troupe/protocol/control/canary';
import { FEATURES } from '@troupe/protocol/control/features';
import type {
  ClusterStatus,
  LogPage,
  ReleaseSummary,
  RolloutAnswer,
  ScaleRequest,
} from '@troupe/protocol/control/status';
import type { BlobTarget } from '@troupe/release/blobs/upload-snapshot';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { isLoopback } from '@troupe/shared/process/listen';
import { readToken } from '../admin-token.js';
import type { ClientFlags } from '../flags.js';
import { type HttpAnswer, httpRequest } from './http-request.js';

const REQUEST_TIMEOUT_MS = 60_000;
/** How long a request is sent again. It is longer than a standby takes to become the leader. */
const RETRY_PATIENCE_MS = 12_000;
const RETRY_MS = 250;
/** How a connection fails once it was made, when the request may have been carried out. */
const BROKEN_CONNECTION = new Set(['ECONNRESET', 'EPIPE']);

type Send = (request: AdminRequest) => Promise<HttpAnswer>;

/** The controller could not be reached, or could not answer just now. Asking again may work. */
export class ControllerUnavailable extends OperatorError {}

class ReplyLost extends ControllerUnavailable {}

export interface DeployRequest extends Provenance {
  initial?: boolean | undefined;
  canary?: CanaryPlan | undefined;
}

const segment = encodeURIComponent;

/** Each of its requests names the state that it wants, so that sending one twice does no harm. */
export class AdminClient implements BlobTarget {
  constructor(private readonly send: Send) {}

  static connect({ address, token, stateDir }: ClientFlags): AdminClient {
    // This machine's token is sent to no other machine unasked.
    const bearer =
      token ?? (isThisMachine(new URL(address).hostname) ? readToken(stateDir) : undefined);
    return new AdminClient(async ({ method, url, body }) => {
      try {
        return await httpRequest(new URL(address + url), {
          method,
          headers: bearer === undefined ? {} : { authorization: `Bearer ${bearer}` },
          body,
          signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
        });
      } catch (error) {
        const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
        throw new (BROKEN_CONNECTION.has(cause.code ?? '') ? ReplyLost : ControllerUnavailable)(
          `Cannot reach a controller at ${address} (${messageOf(cause)}). ` +
            'Start one with `troupe start` or `troupe run`, or pass --address.',
        );
      }
    });
  }

  status(): Promise<ClusterStatus> {
    return this.request('GET', '/api/status');
  }

  /** The first release tells no version, and would refuse what is new in words that do not help. */
  async requireUpgraded(what: string): Promise<void> {
    if ((await this.status()).controller) return;
    throw new OperatorError(
      `The controller runs an older Troupe, which cannot ${what}. Upgrade it. Nothing changed.`,
    );
  }

  logs(query: URLSearchParams): Promise<LogPage> {
    return this.request('GET', `/api/logs?${query}`);
  }

  async missing(hashes: string[]): Promise<string[]> {
    return (await this.request<{ missing: string[] }>('POST', '/api/blobs/missing', { hashes }))
      .missing;
  }

  put(hash: string, bytes: Uint8Array): Promise<void> {
    return this.request('PUT', `/api/blobs/${hash}`, bytes);
  }

  async deploy(
    application: string,
    release: Release,
    { canary, ...facts }: DeployRequest,
  ): Promise<RolloutAnswer> {
    const [feature] = release.deployments.flatMap(({ uses }) => uses ?? []);
    if (feature) await this.requireUpgraded(`run ${FEATURES[feature].title}`);
    const path = `/api/applications/${segment(application)}`;
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(facts)) if (value) query.set(name, `${value}`);
    return canary
      ? this.request('PUT', `${path}/canary?${query}`, { release, ...canary })
      : this.request('PUT', `${path}?${query}`, release);
  }

  /** Leave `release` out only where there is no canary: the controller then says so. */
  promote(application: string, release: string | undefined, to?: number): Promise<RolloutAnswer> {
    const query = new URLSearchParams(release === undefined ? {} : { release });
    if (to !== undefined) query.set('to', `${to}`);
    return this.request('POST', `/api/applications/${segment(application)}/promote?${query}`);
  }

  async releases(application: string): Promise<ReleaseSummary[]> {
    const path = `/api/applications/${segment(application)}/releases`;
    return (await this.request<{ releases: ReleaseSummary[] }>('GET', path)).releases;
  }

  /** Leave `to` out only where there is no release to return to: the controller then says why. */
  rollback(application: string, to: string | undefined): Promise<RolloutAnswer> {
    const query = to === undefined ? '' : `?to=${segment(to)}`;
    return this.request('POST', `/api/applications/${segment(application)}/rollback${query}`);
  }

  /** `id` names this restart, so that asking twice restarts once. */
  restart(application: string, deployment: string | undefined, id: string): Promise<RolloutAnswer> {
    const query = new URLSearchParams({ id, ...(deployment && { deployment }) });
    return this.request('POST', `/api/applications/${segment(application)}/restart?${query}`);
  }

  remove(application: string, purge: boolean): Promise<void> {
    return this.request('DELETE', `/api/applications/${segment(application)}?purge=${purge}`);
  }

  scale(application: string, deployment: string, request: ScaleRequest): Promise<void> {
    const path = `/api/applications/${segment(application)}/deployments/${segment(deployment)}/scale`;
    return this.request('POST', path, request);
  }

  /** `content` goes as JSON, unless it is bytes. The request may be sent more than once. */
  async request<Answer>(method: string, url: string, content?: object): Promise<Answer> {
    const body =
      content instanceof Uint8Array ? content : Buffer.from(JSON.stringify(content) ?? '');
    const giveUpAt = performance.now() + RETRY_PATIENCE_MS;
    let mayHaveActed = false;
    for (; ; await sleep(RETRY_MS)) {
      const response = await this.send({ method, url, body }).catch((error: unknown) => {
        mayHaveActed ||= error instanceof ReplyLost;
        if (!mayHaveActed || performance.now() > giveUpAt) throw error;
      });
      if (!response) continue;
      const answer = parseAnswer(response.body);
      if (response.status === 200) return answer as Answer;
      // What is gone was removed by the attempt whose reply was lost.
      if (response.status === 404 && method === 'DELETE' && mayHaveActed) return {} as Answer;
      const { code, message = `The controller answered ${response.status}.` } = answer.error ?? {};
      if (code === 'no_leader' && performance.now() < giveUpAt) continue;
      throw new (response.status === 503 ? ControllerUnavailable : OperatorError)(message);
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
