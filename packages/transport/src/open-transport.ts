import type { TransportSettings } from '@troupe/protocol/agent/settings';
import type { Logger } from '@troupe/shared/log/logger';
import { FramedTransport } from './framed-transport.js';
import { LocalCarrier } from './local/local-carrier.js';
import type { Transport, TransportOptions } from './transport.js';

export async function openTransport(
  settings: TransportSettings,
  log: Logger,
  options: TransportOptions = {},
): Promise<Transport> {
  if (settings.kind === 'local')
    return new FramedTransport(new LocalCarrier(settings.folder, log), log);
  const { NatsCarrier } = await import('./nats/nats-carrier.js');
  const nats = await NatsCarrier.open(settings, options, log);
  if (!settings.direct) return new FramedTransport(nats, log);
  const { DirectCarrier } = await import('./direct/direct-carrier.js');
  const portSettings = options.offersDirect ? settings.direct : undefined;
  return new FramedTransport(new DirectCarrier(nats, portSettings, log), log);
}
