import { api, context, deployment, type Handle, ServeError } from 'troupe-serve';
import { passGate } from './gate.js';

const CHUNK_BYTES = 64 * 1024;
const GIB = 1024 ** 3;

export interface Plan {
  chunks?: unknown[];
  /** Waited for after the first chunk. */
  gate?: string;
  pauseMs?: number;
  fail?: 'secret' | 'public';
  flood?: boolean;
}

class Producer {
  readonly #progress = new Map<string, { bytes: number; closed: boolean }>();

  progress(requestId: string) {
    return this.#progress.get(requestId) ?? null;
  }

  async *produce({ chunks = [], gate, pauseMs, fail, flood }: Plan) {
    const progress = { bytes: 0, closed: false };
    this.#progress.set(context().requestId, progress);
    try {
      for (const chunk of chunks) {
        yield chunk;
        if (gate) await passGate(gate);
        if (pauseMs) await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
      while (flood && progress.bytes < GIB) {
        progress.bytes += CHUNK_BYTES;
        yield new Uint8Array(CHUNK_BYTES).fill(progress.bytes / CHUNK_BYTES);
      }
      if (fail === 'secret') throw new Error('password=hunter2');
      if (fail === 'public') throw new ServeError(409, 'out of tokens');
    } finally {
      progress.closed = true;
    }
  }
}

class Streams {
  readonly #local = new Producer();
  readonly #word = 'mine';

  constructor(private readonly remote: Handle<Producer>) {}

  direct = api((plan: Plan) => this.#local.produce(plan));

  relayed = api(async function* (this: Streams, plan: Plan) {
    yield* this.remote.produce(plan);
  });

  progress = api(
    async ({ id }: { id: string }) => this.#local.progress(id) ?? this.remote.progress(id),
  );

  firstOnly = api(async (plan: Plan) => {
    for await (const chunk of this.remote.produce(plan))
      return { chunk: chunk instanceof Uint8Array };
    return undefined;
  });

  sync = api(function* (this: Streams) {
    yield { word: this.#word, requestId: context().requestId };
    yield { word: this.#word, requestId: context().requestId };
  });

  readable = api((plan: Plan) => this.#readable(plan));
  response = api(
    (plan: Plan) => new Response(this.#readable(plan).pipeThrough(new TextEncoderStream())),
  );

  #readable(plan: Plan) {
    const chunks = this.#local.produce(plan);
    return new ReadableStream({
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
    });
  }
}

export default deployment(Streams).bind(deployment(Producer).bind());
