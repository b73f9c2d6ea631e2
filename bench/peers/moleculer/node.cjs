// One Moleculer process: `gateway <nats url> <port>` or `service <nats url>`.
const { ServiceBroker } = require('moleculer');
const ApiGateway = require('moleculer-web');

const [role, transporter, port] = process.argv.slice(2);
const broker = new ServiceBroker({ nodeID: role, transporter, logger: false });

if (role === 'service') {
  broker.createService({ name: 'bench', actions: { echo: (context) => context.params } });
} else {
  const routes = [{ aliases: { 'POST echo': 'bench.echo' }, logging: false }];
  const settings = { ip: '127.0.0.1', port: Number(port), routes };
  broker.createService({ name: 'gateway', mixins: [ApiGateway], settings });
}
broker.start();
