import { unescape as decodeSegment } from 'node:querystring';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { decodeText } from '@troupe/shared/bytes/text';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { Vault } from '../desired/records.js';
import type { Leader } from '../leader.js';
import { ActivityHistory } from '../observe/activity-history.js';
import { clusterSeries } from '../observe/cluster-series.js';
import {
  type AdminRequest,
  type AdminResponse,
  errorResponse,
  jsonResponse,
} from './admin-request.js';

const SAMPLE_PERIOD_MS = 1000;

interface Call {
  /** The parts of the path that stand where the route has `*`. */
  names: [string, string];
  query: URLSearchParams;
  body: Uint8Array;
}

/** On demand, because validation loads zod, which a cluster that is only serving never needs. */
const parsers = (): Promise<typeof import('@troupe/release/spec/parse-requests')> =>
  import('@troupe/release/spec/parse-requests');

function parseJson(body: Uint8Array): unknown {
  try {
    return JSON.parse(decodeText(body));
  } catch (error) {
    throw new ServeError(400, `The body is not JSON: ${messageOf(error)}`);
  }
}

/** The admin routes that only the leader can answer. */
export class AdminApi {
  readonly #activity = new ActivityHistory();
  readonly #sampler = setInterval(() => {
    this.#activity.sample(clusterSeries(this.leader), Date.now());
  }, SAMPLE_PERIOD_MS);

  readonly #routes: Record<string, (call: Call) => unknown> = {
    'GET /api/status': () => this.leader.status(),
    'GET /api/events': () => ({ events: this.leader.events.events }),
    'GET /api/logs': ({ query }) => this.leader.logs.read(query),
    'GET /api/activity': ({ query }) => this.#activity.read(query),
    'POST /api/blobs/missing': async ({ body }) => {
      const { hashes } = Object(parseJson(body));
      return { missing: await this.#blobs().missing(hashes) };
    },
    'PUT /api/blobs/*': ({ names: [hash], body }) => this.#blobs().put(hash, body),
    'PUT /api/applications/*': async ({ names: [name], query, body }) => {
      this.#refuseUnlessDurable();
      const { parseApplicationName, parseRelease } = await parsers();
      const release = parseRelease(parseJson(body));
      await this.leader.operations.deploy(
        parseApplicationName(name),
        release,
        query.has('initial'),
      );
      return { release: release.id };
    },
    'DELETE /api/applications/*': ({ names: [name], query }) => {
      this.#refuseUnlessDurable();
      return this.leader.operations.remove(name, query.get('purge') === 'true');
    },
    'POST /api/applications/*/rollback': async ({ names: [name], query }) => {
      this.#refuseUnlessDurable();
      return { release: await this.leader.operations.rollback(name, query.get('to') ?? undefined) };
    },
    'POST /api/applications/*/deployments/*/scale': async ({ names, body }) => {
      const request = (await parsers()).parseScaleRequest(parseJson(body));
      await this.leader.operations.scale(...names, request);
    },
  };

  constructor(
    private readonly leader: Leader,
    private readonly log: Logger,
  ) {}

  /** Never rejects. */
  async handle({ method, url, body }: AdminRequest): Promise<AdminResponse> {
    try {
      const { pathname, searchParams: query } = new URL(url, 'http://admin');
      if (pathname === '/metrics') {
        const { renderMetrics } = await import('../observe/render-metrics.js');
        const own = await this.leader.fleet.recorder.read();
        return await renderMetrics([...clusterSeries(this.leader), ...own]);
      }
      const { serve, names } = this.#match(method, pathname);
      return jsonResponse((await serve({ names, query, body })) ?? {});
    } catch (error) {
      return errorResponse(error, this.log);
    }
  }

  close(): void {
    clearInterval(this.#sampler);
  }

  #match(method: string, path: string): { serve: (call: Call) => unknown; names: Call['names'] } {
    const allowed: string[] = [];
    for (const [route, serve] of Object.entries(this.#routes)) {
      const [verb = '', pattern = ''] = route.split(' ');
      const match = new RegExp(`^${pattern.replaceAll('*', '([^/]+)')}/?$`).exec(path);
      if (match && verb === method)
        return { serve, names: match.slice(1).map((name) => decodeSegment(name)) as Call['names'] };
      if (match) allowed.push(verb);
    }
    if (allowed.length > 0) throw new ServeError(405, `Use ${allowed.join(' or ')}.`);
    throw new ServeError(404, 'The admin API has no such route.');
  }

  #blobs(): BlobStore {
    return new BlobStore(this.#refuseUnlessDurable().store);
  }

  #refuseUnlessDurable(): Vault {
    if (this.leader.vault) return this.leader.vault;
    throw new ServeError(
      409,
      '`troupe run` serves only the files that it was given. To deploy, use `troupe start`.',
    );
  }
}
