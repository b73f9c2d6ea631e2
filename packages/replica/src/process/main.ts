// The entry of a replica process. Its agent forks it, and steers it over the IPC channel.

import type { HelperNews } from '@troupe/protocol/agent/helper-news';
import type { FromReplica, Launch, ToReplica } from '@troupe/protocol/agent/messages';
import { describeVersionMismatch, FIRST_VERSION } from '@troupe/protocol/agent/messages';
import { deferred } from '@troupe/shared/async/deferred';
import { toError } from '@troupe/shared/errors/thrown';
import { installation } from '@troupe/shared/process/installation';
import { tuneHeapForRequests } from '@troupe/shared/process/tune-heap';
import { startTracing } from '@troupe/shared/tracing/start-tracing';
import { tracer } from '@troupe/shared/tracing/tracer';
import { openTransport } from '@troupe/transport/open-transport';
import { describeUserError } from '../loading/describe-error.js';
import { hideParent } from '../loading/hide-parent.js';
import { expectModule } from '../loading/import-module.js';
import { loadApplication } from '../loading/load-application.js';
import { warningsFor } from '../loading/loading-advice.js';
import { openInspector } from './post-mortem.js';
import { Replica } from './replica.js';
import { captureOutput } from './replica-output.js';
import { reportHelpers } from './report-helpers.js';

const tell = hideParent<FromReplica | HelperNews>();
reportHelpers(tell);

function exitWith(reason: 'start_failed' | 'crashed', thrown: unknown): void {
  const message: FromReplica = { type: 'failing', reason, message: describeUserError(thrown) };
  tell(message, () => process.exit(1));
}

/** The agent's messages are kept here until the module has loaded and `obey` can act on them. */
const early: ToReplica[] = [];
let obey = (message: ToReplica): void => void early.push(message);

async function run(launch: Launch): Promise<void> {
  const { id, application, build, spec } = launch.order;
  const log = captureOutput(launch.logLevel);
  // One forgotten promise should not cost every other request that this replica is running.
  process.on('unhandledRejection', (reason) => {
    const { message, stack } = toError(reason);
    log.error(`Unhandled rejection: ${message}`, { stack });
  });
  const { agentVersion = FIRST_VERSION } = launch;
  const { version } = installation();
  if (agentVersion !== version) log.warn(describeVersionMismatch(agentVersion, version));
  if (launch.inspect) await openInspector(log);
  await startTracing({ 'troupe.application': application, 'service.instance.id': id }, log);
  const transport = await openTransport(launch.transport, log, {
    waitForServer: true,
    name: id,
    offersDirect: true,
  });
  for (const warning of warningsFor(build.module)) log.warn(warning);
  const graph = await loadApplication(launch.projectFolder, build.module, build.args);
  const jobs = spec.uses?.includes('jobs') ? await import('../jobs/replica-jobs.js') : undefined;
  const replica = new Replica(launch, graph, transport, log, tell, jobs?.ReplicaJobs);

  const drainRequested = deferred();
  const cut = deferred<string>();
  obey = (message) => {
    if (message.type === 'routes') replica.setRoutes(message.routes);
    else if (message.type === 'spec') replica.setSpec(message.spec, message.release);
    else if (message.type === 'drain') drainRequested.resolve();
    else if (message.type === 'cut') cut.resolve(message.cause);
    else if (message.type === 'python' || message.type === 'python_missing') {
      replica.hearOfPython(message);
    }
  };
  replica.setRoutes(launch.routes);
  const started = replica.start();
  for (const message of early) obey(message);
  await started;
  // Not before setup() has run: a model does live long, and V8's default suits that.
  tuneHeapForRequests();
  log.debug(`${spec.name} is ready`);
  process.on('SIGTERM', () => tell({ type: 'failing', reason: 'crashed', message: 'Got SIGTERM' }));

  await drainRequested.promise;
  await replica.drain(cut.promise);
  await Promise.all([transport.close(), tracer?.shutdown()]);
}

process.on('disconnect', () => process.exit(1));
process.on('uncaughtException', (error) => exitWith('crashed', error));
process.on('message', (message: ToReplica) => {
  if (message.type === 'expect') expectModule(message.file);
  else if (message.type !== 'launch') obey(message);
  else {
    run(message.launch).then(
      () => process.exit(0),
      (error: unknown) => exitWith('start_failed', error),
    );
  }
});
