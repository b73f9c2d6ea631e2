import type { ApiManifest, Surface } from '@troupe/protocol/control/manifest';
import type { Route } from '@troupe/protocol/control/routes';
import { Components, type JsonSchema, uniqueName } from './components.js';
import { type Content, ContentWriter } from './content.js';
import { IDEMPOTENCY_KEY, JOB_SCHEMA, jobOperations } from './job-operations.js';

export interface DocumentedApplication {
  application: string;
  routePrefix: string;
  release: string;
  surface: Surface;
  ready?: boolean;
  route?: Pick<Route, 'keyed'>;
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

/** A document's `paths`, and the components that they refer to. */
export class PathWriter {
  readonly paths: Record<string, object> = {};
  readonly components = new Components();
  readonly #operationIds = new Set<string>();
  readonly #errors = this.#json('Error', ERROR_SCHEMA);
  #job: Content | undefined;

  add(application: DocumentedApplication, api: ApiManifest, wantedId: string): void {
    const operationId = this.#reserveId(wantedId);
    const input = new ContentWriter(this.components, `${operationId}.input`);
    const output = new ContentWriter(this.components, `${operationId}.output`);
    const root = application.routePrefix.replace(/\/$/, '');
    const fieldPath = `${root}/${encodeURIComponent(api.name)}`;
    const path = api.name === 'call' ? root || '/' : fieldPath;
    const tags = [application.application];
    const parameters = [...keyParameters(application), ...(api.job ? [IDEMPOTENCY_KEY] : [])];
    const post = {
      operationId,
      tags,
      summary: api.name,
      ...(api.description && { description: api.description }),
      ...(parameters.length > 0 && { parameters }),
      requestBody: requestBody(api, input),
    };
    if (!api.job) {
      this.paths[path] = { post: { ...post, responses: this.#responses(api, output) } };
      return;
    }

    this.#job ??= this.#json('Job', JOB_SCHEMA);
    const { submitted, job, result } = jobOperations({
      name: api.name,
      tags,
      idFor: (action) => this.#reserveId(`${operationId}.${action}`),
      job: this.#job,
      errors: this.#errors,
      result: output.response(api.output),
      mayBeEmpty: api.output === undefined,
    });
    this.paths[path] = { post: { ...post, responses: submitted } };
    this.paths[`${fieldPath}/{id}`] = job;
    this.paths[`${fieldPath}/{id}/result`] = result;
  }

  #responses(api: ApiManifest, output: ContentWriter): object {
    return {
      200: api.streams
        ? { description: 'A stream of such chunks.', content: output.stream(api.output) }
        : { description: 'The result.', content: output.response(api.output) },
      400: { description: 'The input is invalid.', content: this.#errors },
      ...(api.inputStream && {
        413: { description: 'The input is over a limit.', content: this.#errors },
      }),
      default: { description: 'The request failed.', content: this.#errors },
    };
  }

  #json(name: string, schema: JsonSchema): Content {
    return { 'application/json': { schema: this.components.add(name, schema) } };
  }

  #reserveId(wanted: string): string {
    const id = uniqueName(wanted, (taken) => this.#operationIds.has(taken));
    this.#operationIds.add(id);
    return id;
  }
}

function requestBody({ input, inputStream }: ApiManifest, writer: ContentWriter): object {
  if (!inputStream) return { required: input !== undefined, content: writer.request(input) };
  const { maxItemBytes, maxBytes } = inputStream;
  const description = [
    input
      ? `A stream of JSON items, one on each line, of up to ${maxItemBytes} bytes each.`
      : 'A stream of bytes.',
    maxBytes ? `It may have ${maxBytes} bytes in all.` : 'It may be of any length.',
    'A WebSocket to this path sends an item in each message.',
  ].join(' ');
  const content = writer.requestStream(input);
  return { description, required: false, content, 'x-stream': inputStream };
}

function keyParameters({ route, surface }: DocumentedApplication): object[] {
  if (!route?.keyed) return [];
  const description = `Which ${route.keyed === 'actor' ? 'actor' : 'instance'} takes the call.`;
  // Middleware may choose the key itself.
  const required = !surface.hasMiddleware;
  return [
    { name: 'x-troupe-key', in: 'header', description, required, schema: { type: 'string' } },
  ];
}
