import assert from 'node:assert/strict';
import { Validator } from '@seriousme/openapi-schema-validator';
import { z } from 'zod';
import { openApiDocument } from '../src/openapi/document.js';

const json = (schema) => ({ kind: 'json', jsonSchema: z.toJSONSchema(schema) });
const application = (name, routePrefix, apis, hasCall = false) => ({
  application: name,
  routePrefix,
  release: 'abc',
  surface: { apis: apis.map((api) => ({ streams: false, ...api })), hasCall, hasFetch: true },
});

async function validDocument(...applications): Promise<any> {
  const text = JSON.stringify(openApiDocument(applications));
  assert.deepEqual(await new Validator().validate(JSON.parse(text)), { valid: true });
  return JSON.parse(text);
}

describe('the OpenAPI document', () => {
  it('is valid with nothing deployed', async () => {
    assert.deepEqual((await validDocument()).paths, {});
  });

  it('gives each endpoint of several applications its own path and id', async () => {
    const { paths } = await validDocument(
      application('a', '/', [{ name: 'b_c' }, { name: '{é}' }], true),
      application('a_b', '/x/', [{ name: 'c' }, { name: 'call' }], true),
    );
    assert.deepEqual(Object.keys(paths), ['/', '/b_c', '/%7B%C3%A9%7D', '/x/c', '/x']);
    const ids = Object.values<any>(paths).map(({ post }) => post.operationId);
    assert.equal(new Set(ids).size, 5);
  });

  it('describes a stream input by one item, or as bytes, with its limits', async () => {
    const inputStream = { maxItemBytes: 100, maxBytes: 5000 };
    const { paths } = await validDocument(
      application('a', '/', [
        { name: 'lines', input: json(z.number()), inputStream },
        { name: 'bytes', inputStream: { maxItemBytes: 100 } },
      ]),
    );
    const { requestBody, responses } = paths['/lines'].post;
    assert.deepEqual(requestBody.content, {
      'application/x-ndjson': { schema: { type: 'number' } },
    });
    assert.deepEqual(requestBody['x-stream'], inputStream);
    assert.match(requestBody.description, /100 bytes each.*5000 bytes in all.*WebSocket/);
    assert.ok(responses[413]);
    const { content } = paths['/bytes'].post.requestBody;
    assert.deepEqual(Object.keys(content), ['application/octet-stream']);
  });

  it("describes a job's result on its own route, and links to it", async () => {
    const { paths, components } = await validDocument(
      application('a', '/', [
        { name: 'm', job: true, output: json(z.string()) },
        { name: 'm.get', job: true },
      ]),
    );
    const { responses } = paths['/m'].post;
    assert.equal(`${Object.keys(responses)}`, '202,400,413,422,503,default');
    assert.ok(responses[202].headers.Location);
    const { get, delete: cancel } = paths['/m/{id}'];
    const result = paths['/m/{id}/result'].get;
    assert.deepEqual(
      Object.values<any>(responses[202].links).map(({ operationId }) => operationId),
      [get, result, cancel].map(({ operationId }) => operationId),
    );
    assert.equal(`${Object.keys(result.responses)}`, '200,202,404,409,default');
    assert.deepEqual(result.responses[200].content, {
      'text/plain': { schema: { type: 'string' } },
    });
    assert.ok(paths['/m.get/{id}/result'].get.responses[204]);
    assert.notEqual(paths['/m.get'].post.operationId, get.operationId);
    assert.deepEqual(Object.keys(components.schemas), ['Error', 'Job']);
  });

  it('keeps recursive schemas pointing at themselves', async () => {
    const tree = z.object({ $schema: z.string(), kids: z.array(z.lazy(() => tree)) });
    const chain = z.object({ next: z.lazy(() => chain).optional() }).meta({ id: 'Error' });
    const fields = { tree: json(tree), chains: json(z.array(chain)) };
    const document = await validDocument(
      application('a', '/', [{ name: 'm', input: { kind: 'fields', fields } }]),
    );
    const follow = ({ $ref }) => document.components.schemas[$ref.split('/').at(-1)];
    const { properties } = document.paths['/m'].post.requestBody.content['application/json'].schema;
    const root = follow(properties.tree);
    assert.deepEqual(Object.keys(root.properties), ['$schema', 'kids']);
    assert.equal(follow(root.properties.kids.items), root);
    const link = follow(follow(properties.chains).items);
    assert.equal(follow(link.properties.next), link);
  });

  it('lists the media types of each kind of input and output', async () => {
    const file = { kind: 'file', types: ['image/*'], maxBytes: 9 };
    const tensor = { kind: 'tensor', type: 'int8', dims: [-1, 3] };
    const { paths } = await validDocument(
      application('a', '/', [
        { name: 'a', input: file, output: json(z.string()) },
        { name: 'b', input: { kind: 'table', columns: { x: 'number' } }, output: tensor },
        { name: 'c', input: { kind: 'fields', fields: { file, tensor } }, streams: true },
      ]),
    );
    const types = Object.values<any>(paths).map(({ post }) =>
      [post.requestBody, post.responses[200]].map(({ content }) => `${Object.keys(content)}`),
    );
    assert.deepEqual(types, [
      ['image/*', 'text/plain'],
      ['application/json,text/csv', 'application/json'],
      ['multipart/form-data', 'text/event-stream,application/x-ndjson'],
    ]);
    const { items } = paths['/b'].post.responses[200].content['application/json'].schema;
    assert.deepEqual(items, {
      type: 'array',
      items: { type: 'integer' },
      minItems: 3,
      maxItems: 3,
    });
  });
});
