import cluster, { type Worker } from 'node:cluster';
import { once } from 'node:events';
import type { TransportSettings } from '@troupe/protocol/agent/settings';
import type { ProxySettings, RunningProxy } from '@troupe/proxy/proxy';
import { deferred } from '@troupe/shared/async/deferred';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { LogLevel } from '@troupe/shared/log/record';
import { builtFile } from '@troupe/shared/process/installation';

const RESTART_DELAY_MS = 500;

export interface WorkerSettings {
  proxy: ProxySettings;
  transport: TransportSettings;
  logLevel: LogLevel;
}

type Addresses = Pick<RunningProxy, 'url' | 'grpcAddress'>;
export type WorkerMessage = 'waiting' | Addresses | { error: string };

/** Several proxy processes behind the same ports. One that dies is replaced. */
export async function startProxyWorkers(
  count: number,
  settings: WorkerSettings,
  log: Logger,
): Promise<Omit<RunningProxy, 'gateway'>> {
  cluster.setupPrimary({ exec: builtFile('proxy-worker.js'), args: [], execArgv: [] });
  const workers = new Set<Worker>();
  let state: 'starting' | 'running' | 'stopping' = 'starting';

  function startWorker(): Promise<Addresses> {
    const listening = deferred<Addresses>();
    const worker = cluster.fork();
    workers.add(worker);
    worker.on('error', listening.reject);
    worker.on('message', (message: WorkerMessage) => {
      if (message === 'waiting') worker.send(settings);
      else if ('error' in message) listening.reject(new OperatorError(message.error));
      else listening.resolve(message);
    });
    worker.on('exit', (code, signal) => {
      workers.delete(worker);
      const problem = `A proxy worker ended with ${signal ?? `code ${code}`}`;
      listening.reject(new OperatorError(problem));
      if (state !== 'running') return;
      log.warn(`${problem}; starting another`);
      setTimeout(() => {
        if (state === 'running') startWorker().catch((error) => log.error(messageOf(error)));
      }, RESTART_DELAY_MS);
    });
    return listening.promise;
  }

  async function stop(): Promise<void> {
    state = 'stopping';
    const exits = [...workers].map((worker) => once(worker, 'exit'));
    for (const worker of workers) worker.process.kill('SIGTERM');
    await Promise.allSettled(exits);
  }

  try {
    const [addresses] = await Promise.all(Array.from({ length: count }, startWorker));
    state = 'running';
    return { ...(addresses as Addresses), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
