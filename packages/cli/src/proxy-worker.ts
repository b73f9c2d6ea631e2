// The entry of one process of `--workers`. It exits by itself if its primary dies.
import { once } from 'node:events';
import { startProxy } from '@troupe/proxy/proxy';
import { messageOf } from '@troupe/shared/errors/thrown';
import { createLogger } from '@troupe/shared/log/logger';
import { startTracing } from '@troupe/shared/tracing/start-tracing';
import { tracer } from '@troupe/shared/tracing/tracer';
import { openTransport } from '@troupe/transport/open-transport';
import type { WorkerMessage, WorkerSettings } from './roles/proxy-workers.js';

function tell(message: WorkerMessage, then?: () => void): void {
  process.send?.(message, undefined, {}, then);
}

// A terminal sends these to the whole group, and the primary then stops its workers in order.
for (const signal of ['SIGINT', 'SIGHUP']) process.on(signal, () => {});

try {
  tell('waiting');
  const [settings] = (await once(process, 'message')) as [WorkerSettings];
  const log = createLogger(settings.logLevel);
  await startTracing({ 'troupe.role': 'proxy' }, log);
  const transport = await openTransport(settings.transport, log);
  const proxy = await startProxy(settings.proxy, transport, log);
  tell({ url: proxy.url, grpcAddress: proxy.grpcAddress });
  await new Promise((resolve) => process.on('SIGTERM', resolve));
  await proxy.stop();
  await Promise.all([transport.close(), tracer?.shutdown()]);
  process.exit(0);
} catch (error) {
  tell({ error: messageOf(error) }, () => process.exit(1));
}
