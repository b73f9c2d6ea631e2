import type { Checkout, InstanceHost, Instances } from './instances.js';

/** One instance, shared by every call. */
export function singleInstance(host: InstanceHost): Instances {
  const instance = host.construct();
  const checkout: Checkout = { instance };
  const reconfigure = (userConfig: unknown): Promise<void> =>
    host.runHook(instance, 'reconfigure', undefined, userConfig);
  return {
    sample: instance,
    async start() {
      const { userConfig } = host.spec;
      await host.runHook(instance, 'setup');
      if (userConfig !== undefined) await reconfigure(userConfig);
    },
    acquire: () => checkout,
    reconfigure,
    checkHealth: () => host.runHook(instance, 'checkHealth'),
    teardown: () =>
      host.runHook(instance, 'teardown').finally(() => host.python?.release(instance)),
  };
}
