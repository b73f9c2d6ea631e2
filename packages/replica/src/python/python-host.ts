import type { FromReplica, Launch, ToReplica } from '@troupe/protocol/agent/messages';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import type { PythonOptions } from '@troupe/sdk/python';
import { type Deferred, deferred } from '@troupe/shared/async/deferred';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { toError } from '@troupe/shared/errors/thrown';
import { WorkScope } from '../calls/work-scope.js';
import type { InstanceHost } from '../instances/instances.js';
import { busySince, isStuck } from './pending.js';
import { PythonObject } from './python-object.js';
import { toPython } from './to-python.js';
import { PythonError, Worker } from './worker.js';
import { WorkerProcess } from './worker-process.js';

/** Time for the replies that Python gave before it died to reach their callers. */
const LAST_REPLIES_MS = 20;

export type InterpreterNews = Extract<ToReplica, { type: 'python' | 'python_missing' }>;

/** A replica's one Python process, and which instance each of its objects belongs to. */
export class PythonHost {
  process: WorkerProcess | undefined;
  #worker: Worker | undefined;
  #starting: Promise<Worker> | undefined;
  #interpreter: Deferred<InterpreterNews> | undefined;
  #stopping = false;
  readonly #objects = new WeakMap<object, PythonObject[]>();
  readonly #ended = new WeakSet<object>();

  constructor(
    private readonly host: InstanceHost,
    private readonly launch: Launch,
    private readonly tell: (message: FromReplica) => void,
  ) {}

  /** See `busySince` in pending.ts. */
  get busySince(): number {
    return busySince(this.#worker?.pending.values() ?? [], performance.now());
  }

  get isStuck(): boolean {
    const requests = [...(this.#worker?.pending.values() ?? [])];
    return isStuck(requests, performance.now(), this.host.spec.healthCheckTimeoutMs);
  }

  hear(news: InterpreterNews): void {
    this.#interpreter?.resolve(news);
  }

  async make(target: string, options: PythonOptions, caller: WorkScope): Promise<object> {
    const { args, kwargs } = checkOptions(target, options);
    const flattened = toPython({ target, args, kwargs }, 'options');
    this.#starting ??= this.#start().catch((error: unknown) => {
      this.#starting = undefined;
      throw error;
    });
    const worker = await this.#starting;
    // Callers often share one load, so none of them may cancel it.
    const scope = this.#ownScope(caller.method, caller.key, caller.requestId);
    scope.loadDeadline = performance.now() + this.host.spec.startupTimeoutMs;
    const { id } = await worker.ask({ kind: 'make' }, scope, flattened).answer.catch((error) => {
      throw error instanceof PythonError ? cannotLoad(target, error) : error;
    });
    const object = new PythonObject(worker, id, target, this.#ownScope('python', caller.key));
    // Middleware runs before there is an instance, so what it makes lasts as long as the process.
    const owner = caller.instance ?? this;
    this.#objects.set(owner, [...(this.#objects.get(owner) ?? []), object]);
    if (this.#ended.has(owner)) await this.release(owner, caller.key);
    return object.methods();
  }

  /** Ends the objects that an instance made, the last first. It never rejects. */
  async release(instance: object, key?: string): Promise<void> {
    const objects = this.#objects.get(instance);
    this.#objects.delete(instance);
    this.#ended.add(instance);
    if (!objects) return;
    const scope = this.#ownScope('teardown', key);
    for (const object of objects.toReversed()) {
      await object.free(scope).catch((thrown: unknown) => {
        const { message, stack } = toError(thrown);
        this.host.log.error(`Python's teardown() threw: ${message}`, { key, stack });
      });
    }
    // A collection can take 100 ms, which is too much to spend on each of a great many actors.
    if (!this.host.spec.multiplex) return;
    await this.#worker?.ask({ kind: 'collect' }, scope).answer.catch(() => {});
  }

  async stop(): Promise<void> {
    await this.release(this);
    this.#stopping = true;
    await this.process?.stop();
  }

  async #start(): Promise<Worker> {
    const { launch, host } = this;
    if (!launch.findsPython) {
      throw new OperatorError("This machine's agent is too old to run Python. Restart it.");
    }
    this.#interpreter = deferred();
    this.tell({ type: 'find_python' });
    const found = await this.#interpreter.promise;
    if (found.type === 'python_missing') throw new OperatorError(found.cause);
    host.log.info(`Using Python at ${found.interpreter} (${found.source})`);
    this.process = await WorkerProcess.start(found.interpreter, launch.projectFolder);
    void this.process.ended.then((how) => this.#lose(how));
    this.#worker = new Worker(this.process.socket);
    return this.#worker;
  }

  /** The replica goes too. So its callers get a 502 or a retry, and the agent has its last words. */
  #lose(how: string): void {
    if (this.#stopping) return;
    this.tell({ type: 'exiting', cause: `Its Python process ${how}` });
    setTimeout(() => process.exit(1), LAST_REPLIES_MS);
  }

  #ownScope(method: string, key?: string, requestId: string = chooseRequestId()): WorkScope {
    return new WorkScope(this.host, { requestId, method, headers: '', key });
  }
}

function checkOptions(target: unknown, options: PythonOptions): Required<PythonOptions> {
  const { args = [], kwargs = {}, ...unknown } = options;
  const refuse = (problem: string): never => {
    throw new TypeError(`python(): ${problem}.`);
  };
  if (typeof target !== 'string' || !/^[^:]+(:[^:]+)?$/.test(target)) {
    refuse('the target must be like "./model.py:Model" or "package.module:Model"');
  }
  for (const name of Object.keys(unknown)) refuse(`"${name}" is not one of args and kwargs`);
  if (!Array.isArray(args)) refuse('args must be an array');
  if (Object(kwargs) !== kwargs || Array.isArray(kwargs)) refuse('kwargs must be an object');
  return { args, kwargs };
}

/** Status shows a failed start's message and no Python stack, so the traceback goes in the message. */
function cannotLoad(target: string, { name, message, traceback }: PythonError): OperatorError {
  const cause = `${name}: ${message}`;
  const place = traceback === cause ? '' : `\n${traceback}`;
  return new OperatorError(`Cannot load ${target}: ${cause}${place}`);
}
