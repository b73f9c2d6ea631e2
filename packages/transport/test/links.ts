// What this package's tests share: transports that close with the test, and links that record.
import type { TransportSettings } from '@troupe/protocol/agent/settings';
import { createLogger } from '@troupe/shared/log/logger';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { TestProcess } from '../../../test/support/process.js';
import { compiled } from '../../../test/support/project.js';
import { openTransport } from '../src/open-transport.js';
import type { Lane, Transport, TransportOptions } from '../src/transport.js';

/** Every line that the current test's transports have logged. */
export const logged: string[] = [];
export const log = createLogger('info', (line) => logged.push(line));

export async function open(settings: TransportSettings, options?: TransportOptions) {
  const transport = await openTransport(settings, log, { offersDirect: true, ...options });
  defer(async () => {
    await transport.close();
    logged.length = 0;
  });
  return transport;
}

export function dial(transport: Transport, address: string) {
  const seen = { opened: false, closedAt: -1, messages: [] as any[], bodies: [] as Buffer[] };
  const link = transport.connect<any, any>(address, {
    opened: () => Object.assign(seen, { opened: true }),
    message(message, body) {
      seen.messages.push(message);
      seen.bodies.push(Buffer.from(body));
    },
    closed: (closedAt) => Object.assign(seen, { closedAt }),
    expecting: () => true,
    carriesCalls: true,
  });
  return { link, seen };
}

/** Waits until a link that `transport` dialled is open on that lane. */
export const onLane = (transport: Transport, lane: Lane) =>
  eventually(() => transport.countLinks()[lane] > 0, { what: `a link on the ${lane} lane` });

export const echo = (link) => ({
  message: (message, body) => link.send(message, body),
  closed() {},
});

/** Waits until a new link to `address` gets an echo. */
export function echoes(transport: Transport, address = 'echo') {
  return eventually(async () => {
    const { link, seen } = dial(transport, address);
    link.send('hello');
    await eventually(() => seen.messages.length > 0 || seen.closedAt >= 0);
    link.close();
    return seen.messages[0] === 'hello';
  });
}

/** A process whose name and address are both `echo`. */
export async function echoProcess(settings: TransportSettings) {
  const script = compiled(new URL('./echo-peer.ts', import.meta.url));
  const peer = new TestProcess(process.execPath, [script, JSON.stringify(settings)]);
  await peer.until(() => peer.stdout.includes('listening'));
  return peer;
}
