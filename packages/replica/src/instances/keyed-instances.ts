import { ServeError } from '@troupe/shared/errors';
import type { Invocation } from '../invocation.js';
import type { InstanceHost, Instances, Lease } from './instances.js';
import { Residents } from './residents.js';

/** What multiplexing and actors share: an instance for each key, made on its first call. */
export abstract class KeyedInstances implements Instances {
  readonly sample: object;
  protected readonly residents: Residents;

  constructor(protected readonly host: InstanceHost) {
    this.sample = host.construct();
    this.residents = new Residents(host);
  }

  protected abstract lease(key: string, invocation: Invocation): Lease | Promise<Lease>;

  async start(): Promise<void> {}

  acquire(invocation: Invocation): Lease | Promise<Lease> {
    // Routers check too, but during a rollout theirs may be the route of an unkeyed release.
    if (!invocation.key) throw new ServeError(400, `${this.host.deployment} needs a key.`);
    return this.lease(invocation.key, invocation);
  }

  reconfigure(userConfig: unknown): Promise<void> {
    return this.residents.runHook('reconfigure', userConfig);
  }

  checkHealth(): Promise<void> {
    return this.residents.runHook('checkHealth');
  }

  teardown(): Promise<void> {
    return this.residents.unloadAll();
  }
}
