import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Gateway } from '@troupe/proxy/gateway';
import { Watches } from '@troupe/replica/watch/watches';
import { makeHandle } from '@troupe/router/handle';
import type { Router } from '@troupe/router/router';
import type { Handle } from '@troupe/sdk/handle';
import { formatLogRecord } from '@troupe/shared/log/format';
import { loadTargets, type Target } from './config/load-targets.js';
import { defaultServerFlags } from './flags.js';
import { prepareInPlace } from './releases/prepare-release.js';
import { serveInPlace } from './releases/serve-in-place.js';
import { Roles } from './roles/roles.js';

/** A real cluster of one application, on free ports, with a state folder of its own. */
export interface Served<Ingress> {
  /** The proxy, such as `http://127.0.0.1:41234`, with no trailing slash. */
  readonly url: string;
  /** Calls the ingress as another deployment would, so it reaches every method. */
  readonly handle: Handle<Ingress>;
  /** Drains the replicas, and removes all that was made. */
  close(): Promise<void>;
}

type AnyMethods = Record<string, (...args: unknown[]) => unknown>;

/**
 * Serves an application module, or a config file, and resolves once it answers. Name the ingress's
 * class, as in `serve<Reviews>('app.ts')`, to have the handle typed.
 */
export async function serve<Ingress = AnyMethods>(module: string | URL): Promise<Served<Ingress>> {
  const isUrl = module instanceof URL || module.startsWith('file:');
  const targets = await loadTargets(isUrl ? fileURLToPath(module) : module);
  const applications = await prepareInPlace(targets);
  const stateDir = mkdtempSync(join(tmpdir(), 'troupe-test-'));
  // A test that forgets a stream should end soon, and not wait on a drain.
  const impatient = { drainTimeoutMs: 1000, handoverTimeoutMs: 0 };
  const flags = { ...defaultServerFlags(), ...impatient, port: 0, adminPort: 0, stateDir };
  const roles = await Roles.open({ ...flags, logLevel: 'warn' }, (line) => {
    process.stderr.write(`${formatLogRecord(JSON.parse(line), false)}\n`);
  });
  const closed = new AbortController();
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closed.abort(new Error('The cluster has been closed.'));
    closing ??= roles.stop().then(() => rmSync(stateDir, { recursive: true, force: true }));
    return closing;
  };
  try {
    const { controller } = await roles.startController(false);
    await roles.startAgent({ handOver: false });
    const { url, gateway } = (await roles.startProxy()) as { url: string; gateway: Gateway };
    await serveInPlace(controller, applications, roles.log);
    while (!gateway.healthy) await sleep(5);
    const router = gateway.routers.get((targets[0] as Target).name) as Router;
    const watches = new Watches(() => roles.store(), roles.log, closed.signal);
    const target = {
      deployment: router.route.deployment,
      router: () => router,
      caller: () => undefined,
      watches: async () => watches,
    };
    return { url, handle: makeHandle(target) as Handle<Ingress>, close };
  } catch (error) {
    await close();
    throw error;
  }
}
