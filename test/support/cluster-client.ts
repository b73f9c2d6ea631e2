import assert from 'node:assert/strict';
import type {
  ClusterStatus,
  DeploymentStatus,
  ReplicaStatus,
} from '@troupe/protocol/control/status';
import type { Lane } from '@troupe/transport/transport';
import { eventually, type Patience } from './eventually.js';
import { Metrics } from './metrics.js';

/** What a user can ask of a cluster over HTTP. */
export abstract class ClusterClient {
  abstract readonly url: string;
  abstract readonly adminUrl: string;
  abstract readonly token: string | undefined;

  fetch(path: string, init?: RequestInit): Promise<Response> {
    return fetch(this.url + path, init);
  }

  /** Posts `input` as JSON. */
  post(path: string, input?: unknown, init: RequestInit = {}): Promise<Response> {
    const headers = new Headers(init.headers);
    if (input !== undefined) headers.set('content-type', 'application/json');
    return this.fetch(path, { method: 'POST', body: JSON.stringify(input), ...init, headers });
  }

  /** Posts `input`, insists on success, and returns the result: parsed JSON, or else text. */
  async call(path: string, input?: unknown, init?: RequestInit): Promise<any> {
    const response = await this.post(path, input, init);
    const text = await response.text();
    assert.ok(response.ok, `POST ${path} gave ${response.status}: ${text}`);
    if (response.status === 204) return undefined;
    return response.headers.get('content-type')?.includes('/json') ? JSON.parse(text) : text;
  }

  /** A request to the admin API, with the token if the cluster has one. */
  admin(path: string, init: RequestInit = {}, adminUrl = this.adminUrl): Promise<Response> {
    const headers = new Headers(init.headers);
    if (this.token) headers.set('authorization', `Bearer ${this.token}`);
    return fetch(adminUrl + path, { ...init, headers });
  }

  async status(adminUrl?: string): Promise<ClusterStatus> {
    const response = await this.admin('/api/status', {}, adminUrl);
    const text = await response.text();
    assert.equal(response.status, 200, text);
    return JSON.parse(text);
  }

  /** The status of `deployment` or `application/deployment`. */
  async deployment(name: string): Promise<DeploymentStatus> {
    const { applications } = await this.status();
    const found = applications.flatMap((application) =>
      application.deployments.filter((each) =>
        [each.name, `${application.name}/${each.name}`].includes(name),
      ),
    );
    assert.equal(found.length, 1, `${found.length} deployments are named ${name}`);
    return found[0]!;
  }

  /** Its `RUNNING` replicas. */
  async replicas(name: string): Promise<ReplicaStatus[]> {
    return (await this.deployment(name)).replicas.filter(({ state }) => state === 'RUNNING');
  }

  /** Waits until it has `count` replicas, all `RUNNING`, and returns them. */
  settled(name: string, count: number, patience?: Patience): Promise<ReplicaStatus[]> {
    const hasSettled = async () => {
      const { replicas } = await this.deployment(name);
      assert.deepEqual(
        replicas.map(({ state }) => state),
        Array(count).fill('RUNNING'),
      );
      return replicas;
    };
    return eventually(hasSettled, { what: `${count} replicas of ${name}`, ...patience });
  }

  async metrics(adminUrl = this.adminUrl): Promise<Metrics> {
    const response = await fetch(`${adminUrl}/metrics`);
    assert.equal(response.status, 200);
    return new Metrics(await response.text());
  }

  /** Waits until `troupe_links` has these counts, and none on any other lane. */
  async linked(expected: Partial<Record<Lane, number>>): Promise<void> {
    await eventually(async () => assert.deepEqual((await this.metrics()).links, expected));
  }
}

/** Insists on an error response of that status and code, and returns its `error`. */
export async function expectError(
  pending: Response | Promise<Response>,
  status: number,
  code?: string,
): Promise<{ code: string; message: string; requestId: string; details?: any }> {
  const response = await pending;
  const text = await response.text();
  assert.equal(response.status, status, `Expected ${status}, got ${response.status}: ${text}`);
  const { error } = JSON.parse(text);
  if (code) assert.equal(error.code, code, text);
  return error;
}
