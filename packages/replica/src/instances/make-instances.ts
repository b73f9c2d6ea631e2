import type { InstanceHost, Instances } from './instances.js';
import { singleInstance } from './single-instance.js';

export function makeInstances(host: InstanceHost): Instances {
  return singleInstance(host);
}
