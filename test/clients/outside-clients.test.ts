// Run by `npm run test:clients`, which finds the two clients and sets these variables.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { loadSync } from '@grpc/proto-loader';
import descriptor from 'protobufjs/ext/descriptor/index.js';
import { execute, fixture, onBothTransports, ROOT, succeed, useCluster } from '../support/index.js';
import { readPage } from '../support/markdown.js';

const { GRPCURL = 'grpcurl', TRITON_PYTHON = 'python3' } = process.env;
const SERVICE = 'bentoml.grpc.v1.BentoService';
const INFERENCE = 'inference.GRPCInferenceService';
const GRPC_CLIENT = join(ROOT, 'test/clients/triton_grpc_client.py');

onBothTransports('outside clients', (transport) => {
  const cluster = useCluster({ transport, app: fixture('protocols/triton.yaml'), grpc: true });
  const grpcurl = (flags: string[], ...words: string[]) =>
    execute(GRPCURL, ['-plaintext', ...flags, cluster.grpcAddress, ...words]);
  async function invoke(method: string, request: object, ...flags: string[]) {
    const { code, stdout, output } = await grpcurl(
      [...flags, '-d', JSON.stringify(request)],
      method,
    );
    assert.equal(code, 0, output);
    return JSON.parse(stdout);
  }

  describe('grpcurl, through reflection', () => {
    it('lists and describes the services', async () => {
      const services = `${SERVICE}\ngrpc.health.v1.Health\n${INFERENCE}\n`;
      assert.equal((await grpcurl([], 'list')).output, services);
      const describe = async (name: string) =>
        (await grpcurl([], 'describe', `bentoml.grpc.v1.${name}`)).output;
      assert.match(await describe('Request'), /google.protobuf.Value json = 9;/);
      assert.match(await describe('Multipart'), /map<string, .bentoml.grpc.v1.Part> fields = 1;/);
      assert.match(await describe('File'), /optional string kind = 3;/);
    });

    it('checks health and reads the service metadata', async () => {
      assert.deepEqual(await invoke('grpc.health.v1.Health/Check', {}), { status: 'SERVING' });
      const { apis } = await invoke(`${SERVICE}/ServiceMetadata`, {}, '-H', 'application: palette');
      assert.deepEqual(apis[0].input.attributes.args.pixels, {
        id: 'bentoml.io.NumpyNdarray',
        args: { dtype: 'float32', shape: [-1, 3] },
      });
    });

    const ndarray = {
      dtype: 'DTYPE_INT64',
      shape: [2],
      int64Values: ['-9223372036854775808', '1'],
    };
    const columns = [{ stringValues: ['Ada'] }, { doubleValues: [36] }, { boolValues: [true] }];
    const file = { content: 'AP8=', kind: 'a/b' };
    const echoed: [api: string, content: object][] = [
      ['call', { text: 'héllo' }],
      ['call', { json: { a: [1.5, null, true, { b: 'c' }] } }],
      ['call', { ndarray }],
      ['people', { dataframe: { columnNames: ['name', 'age', 'member'], columns } }],
      ['call', { file }],
      ['call', { multipart: { fields: { a: { ndarray }, b: { file }, c: { text: 'd' } } } }],
      ['call', { serializedBytes: 'AP8=' }],
    ];
    for (const [apiName, content] of echoed) {
      it(`sends and receives ${Object.keys(content)}`, async () => {
        assert.deepEqual(await invoke(`${SERVICE}/Call`, { apiName, ...content }), content);
      });
    }

    it('sends and receives series', async () => {
      const sent = await invoke(`${SERVICE}/Call`, {
        api_name: 'call',
        series: { float_values: [1.5] },
      });
      assert.deepEqual(sent.ndarray.floatValues, [1.5]);
      const received = await invoke(`${SERVICE}/Call`, { api_name: 'result', text: 'typedArray' });
      assert.deepEqual(received, { series: { int32Values: [-1, 2] } });
    });

    it('calls a decoupled model', async () => {
      const contents = { bytes_contents: [btoa('one')] };
      const { inferResponse } = await invoke(`${INFERENCE}/ModelStreamInfer`, {
        model_name: 'split',
        inputs: [{ name: 'text', datatype: 'BYTES', shape: [1], contents }],
      });
      assert.deepEqual(inferResponse.parameters, { triton_final_response: { boolParam: false } });
      assert.equal(atob(inferResponse.rawOutputContents[0]).slice(4), 'one');
    });

    it('shows an error with its cause', async () => {
      const { stderr } = await grpcurl(
        ['-d', '{"api_name":"double","text":"a"}'],
        `${SERVICE}/Call`,
      );
      assert.match(stderr, /Code: InvalidArgument\s+Message: "double" accepts ndarray/);
    });
  });

  describe('tritonclient', () => {
    for (const check of ['metadata', 'json', 'binary', 'mixed', 'compression', 'errors']) {
      it(`passes: ${check}`, async () => {
        const script = join(ROOT, 'test/clients/triton_client.py');
        assert.equal(
          await succeed(TRITON_PYTHON, [script, new URL(cluster.url).host, check]),
          'ok\n',
        );
      });
    }

    for (const check of ['metadata', 'infer', 'stream']) {
      it(`passes over gRPC: ${check}`, async () => {
        assert.equal(
          await succeed(TRITON_PYTHON, [GRPC_CLIENT, cluster.grpcAddress, check]),
          'ok\n',
        );
      });
    }
  });
});

describe('inference.proto', () => {
  it("agrees in every field with tritonclient's descriptors", async () => {
    const theirs = JSON.parse(
      await succeed(TRITON_PYTHON, [GRPC_CLIENT, 'unused:0', 'descriptors']),
    );
    const proto = join(ROOT, 'packages/proxy/assets/inference.proto');
    const { fileDescriptorProtos }: any = loadSync(proto, { keepCase: true })[
      'inference.InferParameter'
    ];
    const REPEATED = 3;
    const fieldsOf = (prefix: string, messages: any[]): [string, unknown][] =>
      messages
        .filter(({ options }) => !options?.mapEntry)
        .flatMap(({ name, field, nestedType }) => [
          ...field.map((each) => [
            `${prefix}.${name}.${each.name}`,
            [each.number, each.type, each.label === REPEATED],
          ]),
          ...fieldsOf(`${prefix}.${name}`, nestedType),
        ]);
    const file: any = descriptor.FileDescriptorProto.decode(fileDescriptorProtos[0]);
    const ours = fieldsOf('inference', file.messageType);
    assert.ok(ours.length > 50);
    for (const [name, field] of ours) assert.deepEqual(field, theirs[name], name);
  });
});

describe('the calls in docs/protocols.md', () => {
  const cluster = useCluster({ app: join(ROOT, 'examples/named-tensors/app.ts'), grpc: true });
  const { blocks } = readPage('docs/protocols.md');
  const block = (start: string) =>
    blocks
      .find(({ code }) => code.startsWith(start))!
      .code.replace('localhost:8000', new URL(cluster.url).host)
      .replace('localhost:50051', cluster.grpcAddress)
      .replace(/^grpcurl/, '"$$GRPCURL"');

  for (const start of ['curl localhost:8000/nearest', 'curl localhost:8000/v2', 'grpcurl']) {
    it(`work: ${start}`, async () => {
      assert.match(
        await succeed('sh', ['-c', block(start)], { env: { GRPCURL } }),
        /9007199254740993/,
      );
    });
  }

  it('work: Python', async () => {
    assert.match(await succeed(TRITON_PYTHON, ['-c', block('import numpy')]), /9007199254740993/);
  });
});
