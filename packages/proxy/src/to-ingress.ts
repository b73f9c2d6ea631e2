import type { IngressRoute } from '@troupe/protocol/control/routes';
import type { Ingress } from './gateway.js';

/** Works out once what each request would otherwise look up in a release's surface. */
export function toIngress({ routePrefix, release, surface, ready, route }: IngressRoute): Ingress {
  const { apis } = surface;
  return {
    application: route.application,
    routePrefix,
    rootPath: routePrefix === '/' ? '' : routePrefix,
    release,
    surface,
    apiNames: new Set(apis.map(({ name }) => name)),
    jobNames: new Set(apis.flatMap(({ name, job }) => (job ? [name] : []))),
    inputStreams: new Map(
      apis.flatMap(({ name, inputStream }) => (inputStream ? [[name, inputStream]] : [])),
    ),
    ready,
    route,
    split: undefined,
  };
}
