import { status } from '@grpc/grpc-js';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { deferred } from '@troupe/shared/async/deferred';
import type { GrpcRequest } from '../../grpc/grpc-request.js';
import type { StreamedAnswer } from '../../grpc/grpc-stream.js';
import type { ResponseWriter } from '../../grpc/response-writer.js';
import { toStatus } from '../../grpc/status.js';
import { callForWholeReply } from '../../rpc/whole-reply.js';
import { resultOf } from '../infer-response.js';
import type { Model } from '../models.js';
import { enterModel, type PreparedCall, prepareCall } from './model-infer.js';
import { type RequestHead, readHead } from './read-request.js';
import { type Outputs, pickOutputs, writeStreamedResponse } from './write-response.js';

/**
 * Answers the requests of one `ModelStreamInfer`, which run side by side. Clients that send no ids
 * count on the order of responses, so only a decoupled model's go out as they come.
 */
export function modelStreamInfer(responses: ResponseWriter): StreamedAnswer {
  let earlier = Promise.resolve();
  return (request, message) => {
    const inference = new StreamedInference(request, responses, earlier);
    earlier = earlier.then(() => inference.outOfLine.promise);
    return inference.answer(inference.start(message));
  };
}

class StreamedInference {
  /** Later requests need not wait for this one any more. */
  readonly outOfLine = deferred();
  #head: RequestHead = { model: '', version: '', id: '' };
  /** Resolves when all the responses so far have left. */
  #sent = Promise.resolve();

  constructor(
    private readonly request: GrpcRequest,
    private readonly responses: ResponseWriter,
    private turn: Promise<void> | undefined,
  ) {}

  /** Apart from `answer`, so that the message does not stay in memory while the call runs. */
  async start(message: Buffer): Promise<[Model, PreparedCall]> {
    this.#head = readHead(message);
    const model = enterModel(this.request, this.#head);
    if (model.decoupled) this.#leaveLine();
    return [model, await prepareCall(this.request, model, message)];
  }

  async answer(started: Promise<[Model, PreparedCall]>): Promise<void> {
    const { request } = this;
    try {
      await this.#sendLast(await this.#run(...(await started)));
      request.code = status.OK;
    } catch (thrown) {
      const error = request.admission.disclose(thrown);
      const { code, details } = toStatus(error);
      request.code = code;
      // An empty message would pass for success.
      await this.#sendLast([], details || error.code || status[code]);
    }
  }

  /** Gives the outputs of the final response, if there is to be one. */
  async #run(model: Model, call: PreparedCall): Promise<Outputs | undefined> {
    const { request } = this;
    const { admission } = request;
    const reply = await callForWholeReply(admission, call.query, request.remainingMs, (chunk) => {
      this.#leaveLine();
      const outputs = pickOutputs(decodeValue(chunk), call.outputs);
      const response = writeStreamedResponse(this.#head, outputs, { isFinal: false });
      this.responses.hold(response);
      void this.#write(response).then(() => admission.consumed(chunk));
    });
    if (reply.kind === 'stream') return call.wantsEmptyFinal ? [] : undefined;
    return pickOutputs(resultOf(reply, model), call.outputs);
  }

  async #sendLast(outputs: Outputs | undefined, error?: string): Promise<void> {
    if (outputs) {
      const response = writeStreamedResponse(this.#head, outputs, { isFinal: true, error });
      this.responses.hold(response);
      await this.turn;
      void this.#write(response);
    }
    this.#leaveLine();
    await this.#sent;
  }

  #write(response: Buffer): Promise<void> {
    this.#sent = new Promise((sent) => this.responses.write(this.request, response, sent));
    return this.#sent;
  }

  #leaveLine(): void {
    this.turn = undefined;
    this.outOfLine.resolve();
  }
}
