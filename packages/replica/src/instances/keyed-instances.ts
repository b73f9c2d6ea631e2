import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Invocation } from '../calls/invocation.js';
import type { Checkout, InstanceHost, Instances } from './instances.js';
import { Residents } from './residents.js';

/** What multiplexing and actors share: an instance for each key, made on its first call. */
export abstract class KeyedInstances implements Instances {
  readonly sample: object;
  protected readonly residents: Residents;

  constructor(protected readonly host: InstanceHost) {
    this.sample = host.construct();
    this.residents = new Residents(host);
  }

  protected abstract checkOut(key: string, invocation: Invocation): Checkout | Promise<Checkout>;

  async start(): Promise<void> {}

  acquire(invocation: Invocation): Checkout | Promise<Checkout> {
    // Routers check too, but during a rollout theirs may be the route of an unkeyed release.
    if (!invocation.key) throw new ServeError(400, `${this.host.deployment} needs a key.`);
    return this.checkOut(invocation.key, invocation);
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
