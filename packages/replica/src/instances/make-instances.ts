import { Actors } from './actor/actors.js';
import type { InstanceHost, Instances } from './instances.js';
import { Multiplex } from './multiplex.js';
import { singleInstance } from './single-instance.js';

export function makeInstances(host: InstanceHost): Instances {
  if (host.spec.actor) return new Actors(host);
  return host.spec.multiplex ? new Multiplex(host) : singleInstance(host);
}
