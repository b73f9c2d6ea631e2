import type { ApiManifest, Surface } from '@troupe/protocol/control/manifest';
import { Components, type JsonSchema, uniqueName } from './components.js';
import { ContentWriter } from './content.js';

export interface DocumentedApplication {
  application: string;
  routePrefix: string;
  release: string;
  surface: Surface;
}

const ERROR_SCHEMA: JsonSchema = {
  type: 'object',
  required: ['error'],
  properties: {
    error: {
      type: 'object',
      required: ['code', 'message', 'requestId'],
      properties: {
        code: { type: 'string' },
        message: { type: 'string' },
        requestId: { type: 'string' },
        details: { description: 'For invalid input, a list of { path, message }.' },
      },
    },
  },
};

/** The OpenAPI 3.1 document of everything that a proxy serves, but for mounted `fetch` routes. */
export function openApiDocument(applications: readonly DocumentedApplication[]): object {
  const components = new Components();
  const errors = { 'application/json': { schema: components.add('Error', ERROR_SCHEMA) } };
  const operationIds = new Set<string>();
  const paths: Record<string, object> = {};

  // The longest prefix goes last, so that it wins a path here as it does in routing.
  const byPrefix = applications.toSorted((a, b) => a.routePrefix.length - b.routePrefix.length);
  for (const { application, routePrefix, surface } of byPrefix) {
    for (const api of endpointsOf(surface)) {
      const wantedId = applications.length > 1 ? `${application}_${api.name}` : api.name;
      const operationId = uniqueName(wantedId, (id) => operationIds.has(id));
      operationIds.add(operationId);
      const input = new ContentWriter(components, `${operationId}.input`);
      const output = new ContentWriter(components, `${operationId}.output`);
      const post = {
        operationId,
        tags: [application],
        summary: api.name,
        ...(api.description && { description: api.description }),
        requestBody: { required: api.input !== undefined, content: input.request(api.input) },
        responses: {
          200: api.streams
            ? { description: 'A stream of such chunks.', content: output.stream(api.output) }
            : { description: 'The result.', content: output.response(api.output) },
          400: { description: 'The input is invalid.', content: errors },
          default: { description: 'The request failed.', content: errors },
        },
      };
      paths[pathOf(routePrefix, api.name)] = { post };
    }
  }

  const only = applications.length === 1 ? applications[0] : undefined;
  return {
    openapi: '3.1.0',
    info: {
      title: only && only.application !== 'default' ? only.application : 'Troupe',
      version: applications.map(({ release }) => release.slice(0, 12)).join('+') || 'none',
    },
    tags: applications.map(describeApplication),
    paths,
    components: { schemas: { ...components.schemas } },
  };
}

function endpointsOf({ apis, hasCall }: Surface): ApiManifest[] {
  const hasPlainCall = hasCall && !apis.some(({ name }) => name === 'call');
  return hasPlainCall ? [{ name: 'call', streams: false }, ...apis] : apis;
}

function pathOf(routePrefix: string, name: string): string {
  const root = routePrefix.replace(/\/$/, '');
  return name === 'call' ? root || '/' : `${root}/${encodeURIComponent(name)}`;
}

function describeApplication({ application, routePrefix, surface }: DocumentedApplication): object {
  const mounted = surface.hasFetch ? '\n\nThe routes of its fetch handler are not listed.' : '';
  return { name: application, description: `Route prefix: ${routePrefix}${mounted}` };
}
