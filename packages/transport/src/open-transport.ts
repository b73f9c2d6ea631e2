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
  return new FramedTransport(await NatsCarrier.open(settings, options, log), log);
}
