import { join } from 'node:path';
import { credentials, loadPackageDefinition, Metadata, status } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { defer, eventually, ROOT } from '../support/index.js';

const { inference }: any = loadPackageDefinition(
  loadSync(join(ROOT, 'packages/proxy/assets/inference.proto'), { keepCase: true, longs: Number }),
);

type Headers = Record<string, string>;

/** A request to a model whose one input is `text`. */
export function asking(model_name: string, text: string, more: object = {}) {
  const contents = { bytes_contents: [Buffer.from(text)] };
  return {
    model_name,
    inputs: [{ name: 'text', datatype: 'BYTES', shape: [1], contents }],
    ...more,
  };
}

/** An ordinary grpc-js client of the inference service. */
export class InferenceClient {
  readonly #client: any;

  constructor(address: string, channelOptions = {}) {
    const options = { 'grpc.enable_http_proxy': 0, ...channelOptions };
    this.#client = new inference.GRPCInferenceService(
      address,
      credentials.createInsecure(),
      options,
    );
    defer(() => this.#client.close());
  }

  /** Rejects with the status's name and details. */
  call(method: string, request: object = {}, headers: Headers = {}): Promise<any> {
    return new Promise((resolve, reject) =>
      this.#client[method](request, Metadata.fromHttp2Headers(headers), (error, reply) =>
        error ? reject(new Error(`${status[error.code]}: ${error.details}`)) : resolve(reply),
      ),
    );
  }

  /** Each response is noted as `id:text`, `id!error`, and with a `.` after it if it is final. */
  stream(headers: Headers = {}, { reads = true } = {}) {
    const call = this.#client.ModelStreamInfer(Metadata.fromHttp2Headers(headers));
    const seen: string[] = [];
    const note = ({ error_message, infer_response: response }) => {
      const text = response.raw_output_contents?.[0].subarray(4) ?? '';
      const mark = response.parameters.triton_final_response.bool_param ? '.' : '';
      seen.push(`${response.id ?? ''}${error_message ? `!${error_message}` : `:${text}`}${mark}`);
    };
    call.on('error', () => {});
    if (reads) call.on('data', note);
    // grpc-js takes all that comes until the first read, and only then pauses its socket.
    else call.read(0);
    const ended = new Promise<string>((resolve) =>
      call.on('status', ({ code, details }) =>
        setImmediate(resolve, `${status[code]}: ${details}`),
      ),
    );
    return {
      call,
      seen,
      ended,
      send: (...requests: object[]) => requests.map((request) => call.write(request)),
      has: (response: string) => eventually(() => seen.includes(response), { what: response }),
      /** Ends the requests, and gives the status. */
      finish() {
        call.end();
        return ended;
      },
    };
  }
}
