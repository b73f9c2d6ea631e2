import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface ReceivedSpan {
  name: string;
  kind: number;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  traceState?: string;
  status: { code?: number; message?: string };
  links: { traceId: string; spanId: string }[];
  attributes: Record<string, unknown>;
  resource: Record<string, unknown>;
}

/** A collector's OTLP/HTTP port. It keeps every export, and decodes those in JSON. */
export class OtlpReceiver {
  readonly exports: { path: string; headers: IncomingHttpHeaders; body: Buffer }[] = [];
  readonly spans: ReceivedSpan[] = [];
  /** While false, it takes each export and never answers. */
  answers = true;

  readonly #server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    this.exports.push({ path: request.url!, headers: request.headers, body });
    const isJson = request.headers['content-type'] === 'application/json';
    if (isJson) this.spans.push(...spansOf(JSON.parse(body.toString())));
    if (this.answers) response.end(isJson ? '{}' : '');
  });

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  async listen(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}

function spansOf({ resourceSpans }): ReceivedSpan[] {
  return resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans
      .flatMap(({ spans }) => spans)
      .map((span) => ({
        ...span,
        attributes: attributesOf(span),
        resource: attributesOf(resource),
      })),
  );
}

function attributesOf({ attributes }): Record<string, unknown> {
  return Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
}
