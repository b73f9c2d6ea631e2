// A process that sends back whatever it is sent, for tests that freeze and kill a peer.
import { createLogger } from '@troupe/shared/log/logger';
import { openTransport } from '../src/open-transport.js';

const settings = JSON.parse(process.argv[2]!);
const transport = await openTransport(settings, createLogger('error'), {
  name: 'echo',
  offersDirect: true,
});
await transport.listen('echo', (link) => ({
  message: (message, body) => link.send(message, body),
  closed() {},
}));
console.log('listening');
