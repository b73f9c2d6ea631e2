// The admin routes that only the leader can answer.

import { unescape as decodeSegment } from 'node:querystring';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { decodeText } from '@troupe/shared/bytes/text';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { type MatchFunction, match } from 'path-to-regexp';
import * as actors from '../actors/actors-api.js';
import type { Vault } from '../desired/records.js';
import { cancelJob, getJob, listJobs, retryJob } from '../jobs/jobs-api.js';
import { clusterSeries } from '../observe/cluster-series.js';
import type { Reconciler } from '../reconciler.js';
import {
  type AdminRequest,
  type AdminResponse,
  errorResponse,
  jsonResponse,
  parseTarget,
} from './admin-request.js';

const RESTART_ID = /^[A-Za-z\d]{1,32}$/;

type Params = Record<'name' | 'deployment' | 'hash' | 'method' | 'id', string>;

interface Asked {
  leader: Reconciler;
  params: Params;
  query: URLSearchParams;
  body: Uint8Array;
}

interface Route {
  path: string;
  matches: MatchFunction<Params>;
  /** By method. Each gives the JSON of a 200. */
  handlers: Map<string, (asked: Asked) => unknown>;
}

function route(path: string, handlers: Record<string, (asked: Asked) => unknown>): Route {
  const matches = match<Params>(path, { sensitive: true, decode: decodeSegment });
  return { path, matches, handlers: new Map(Object.entries(handlers)) };
}

export const ROUTES = [
  route('/api/status', { GET: ({ leader }) => leader.status() }),
  route('/api/events', { GET: ({ leader }) => ({ events: leader.events.events }) }),
  route('/api/logs', { GET: ({ leader, query }) => leader.logs.read(query) }),
  route('/api/activity', {
    GET: ({ leader, query }) => leader.activity.read(query, wallClockLeadMs()),
  }),
  route('/api/traffic', { GET: ({ leader }) => ({ applications: leader.activity.traffic() }) }),
  route('/api/blobs/missing', {
    async POST({ leader, body }) {
      const { hashes } = Object(parseJson(body));
      return { missing: await blobsOf(leader).missing(hashes) };
    },
  }),
  route('/api/blobs/:hash', {
    PUT: ({ leader, params, body }) => blobsOf(leader).put(params.hash, body),
  }),
  route('/api/applications/:name', {
    async PUT({ leader, params, query, body }) {
      requireVault(leader);
      const { parseApplicationName, parseProvenance, parseRelease } = await parsers();
      const release = parseRelease(parseJson(body));
      const name = parseApplicationName(params.name);
      const provenance = parseProvenance(query);
      return leader.operations.deploy(name, release, { initial: query.has('initial'), provenance });
    },
    DELETE({ leader, params, query }) {
      requireVault(leader);
      return leader.operations.remove(params.name, query.get('purge') === 'true');
    },
  }),
  route('/api/applications/:name/releases', {
    GET: ({ leader, params }) => ({ releases: leader.operations.releases(params.name) }),
  }),
  route('/api/applications/:name/canary', {
    async PUT({ leader, params, query, body }) {
      requireVault(leader);
      const { parseApplicationName, parseCanaryRequest, parseProvenance } = await parsers();
      const { release, ...canary } = parseCanaryRequest(parseJson(body));
      const name = parseApplicationName(params.name);
      return leader.operations.deploy(name, release, {
        canary,
        provenance: parseProvenance(query),
      });
    },
  }),
  route('/api/applications/:name/promote', {
    async POST({ leader, params, query }) {
      const to = query.get('to');
      const percent = to === null ? undefined : (await parsers()).parseShare(to);
      return leader.operations.promote(params.name, query.get('release') ?? undefined, percent);
    },
  }),
  route('/api/applications/:name/rollback', {
    POST({ leader, params, query }) {
      requireVault(leader);
      const to = query.get('to') ?? undefined;
      return leader.operations.rollback(params.name, to);
    },
  }),
  route('/api/applications/:name/restart', {
    POST({ leader, params, query }) {
      const id = query.get('id') ?? '';
      if (!RESTART_ID.test(id))
        throw new ServeError(400, '"id" must be 1 to 32 letters or digits.');
      return leader.operations.restart(params.name, query.get('deployment') ?? undefined, id);
    },
  }),
  route('/api/applications/:name/deployments/:deployment/scale', {
    async POST({ leader, params, body }) {
      const count = (await parsers()).parseScaleRequest(parseJson(body));
      await leader.operations.scale(params.name, params.deployment, count);
    },
  }),
  route('/api/actors', { GET: ({ leader }) => actors.deployed(leader) }),
  route('/api/actors/stored', { GET: ({ leader, query }) => actors.stored(leader, query) }),
  route('/api/actors/:name/:deployment/keys', {
    GET: ({ leader, params, query }) => actors.keys(leader, params, query),
  }),
  route('/api/actors/:name/:deployment/state', {
    GET: ({ leader, params, query }) => actors.show(leader, params, query),
  }),
  route('/api/actors/:name/:deployment/read', {
    POST: ({ leader, params, body }) => actors.read(leader, params, parseJson(body)),
  }),
  route('/api/actors/:name/:deployment/write', {
    POST: ({ leader, params, body }) => actors.write(leader, params, parseJson(body)),
  }),
  route('/api/jobs', { GET: async ({ leader }) => ({ fields: await leader.jobs.countNow() }) }),
  route('/api/jobs/:name/:deployment/:method', {
    GET: ({ leader, params: { name: application, deployment, method }, query }) =>
      listJobs(leader.jobs, { application, deployment, method }, query),
  }),
  route('/api/jobs/:id', {
    GET: ({ leader, params }) => getJob(leader.jobs, params.id),
    DELETE: ({ leader, params }) => cancelJob(leader.jobs, params.id),
  }),
  route('/api/jobs/:id/retry', {
    POST: ({ leader, params, query }) => retryJob(leader.jobs, params.id, query.get('finishedAt')),
  }),
];

/** Never rejects. */
export async function answerRequest(
  leader: Reconciler,
  { method, url, body }: AdminRequest,
  log: Logger,
): Promise<AdminResponse> {
  try {
    const { pathname = '', searchParams: query = new URLSearchParams() } = parseTarget(url) ?? {};
    if (pathname === '/metrics') return await scrape(leader);
    const allowed: string[] = [];
    for (const { matches, handlers } of ROUTES) {
      const found = matches(pathname);
      if (!found) continue;
      const handler = handlers.get(method);
      if (handler) {
        return jsonResponse((await handler({ leader, params: found.params, query, body })) ?? {});
      }
      allowed.push(...handlers.keys());
    }
    if (allowed.length > 0) throw new ServeError(405, `Use ${allowed.join(' or ')}.`);
    throw new ServeError(404, 'The admin API has no such route.');
  } catch (error) {
    return errorResponse(error, log);
  }
}

async function scrape(leader: Reconciler): Promise<AdminResponse> {
  const { renderMetrics } = await import('../observe/render-metrics.js');
  const own = await leader.fleet.recorder.read();
  return renderMetrics([...clusterSeries(leader, leader.status()), ...own]);
}

/** On demand, because validation loads zod, which a cluster that is only serving never needs. */
function parsers(): Promise<typeof import('@troupe/release/spec/parse-requests')> {
  return import('@troupe/release/spec/parse-requests');
}

function parseJson(body: Uint8Array): unknown {
  try {
    return JSON.parse(decodeText(body));
  } catch (error) {
    throw new ServeError(400, `The body is not JSON: ${messageOf(error)}`);
  }
}

/** What turns a time on the monotonic clock into the time of day, as the wall clock now has it. */
function wallClockLeadMs(): number {
  return Date.now() - performance.now();
}

function blobsOf(leader: Reconciler): BlobStore {
  return new BlobStore(requireVault(leader).store);
}

function requireVault({ vault }: Reconciler): Vault {
  if (vault) return vault;
  throw new ServeError(
    409,
    '`troupe run` serves only the files that it was given. To deploy, use `troupe start`.',
  );
}
