import type { ApiManifest, Surface } from '@troupe/protocol/control/manifest';
import { type DocumentedApplication, PathWriter } from './paths.js';

/** The OpenAPI 3.1 document of everything that a proxy serves, but for mounted `fetch` routes. */
export function openApiDocument(applications: readonly DocumentedApplication[]): object {
  const writer = new PathWriter();
  // The longest prefix goes last, so that it wins a path here as it does in routing.
  const byPrefix = applications.toSorted((a, b) => a.routePrefix.length - b.routePrefix.length);
  for (const each of byPrefix) {
    const idPrefix = applications.length > 1 ? `${each.application}_` : '';
    for (const api of endpointsOf(each.surface)) writer.add(each, api, idPrefix + api.name);
  }

  const only = applications.length === 1 ? applications[0] : undefined;
  return {
    openapi: '3.1.0',
    info: {
      title: only && only.application !== 'default' ? only.application : 'Troupe',
      version: applications.map(({ release }) => release.slice(0, 12)).join('+') || 'none',
    },
    tags: applications.map(describeApplication),
    paths: writer.paths,
    components: { schemas: { ...writer.components.schemas } },
  };
}

function endpointsOf({ apis, hasCall }: Surface): ApiManifest[] {
  const hasPlainCall = hasCall && !apis.some(({ name }) => name === 'call');
  return hasPlainCall ? [{ name: 'call', streams: false }, ...apis] : apis;
}

function describeApplication(documented: DocumentedApplication): object {
  const { application, routePrefix, surface, ready = true } = documented;
  const mounted = surface.hasFetch ? '\n\nThe routes of its fetch handler are not listed.' : '';
  return {
    name: application,
    description: `Route prefix: ${routePrefix}${mounted}`,
    ...(!ready && { 'x-starting': true }),
  };
}
