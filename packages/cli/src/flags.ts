import { isIP } from 'node:net';
import { parseArgs } from 'node:util';
import { LOG_LEVELS } from '@troupe/shared/log/format';
import type { LogLevel } from '@troupe/shared/log/record';
import { type Command, InvalidArgumentError, Option } from 'commander';

export interface ServerFlags {
  host: string;
  port: number;
  grpcPort?: number;
  maxBodyBytes: number;
  sendTimeoutMs: number;
  receiveTimeoutMs: number;
  maxWebsockets: number;
  corsOrigin?: string[];
  trustProxy?: string;
  accessLog: 'off' | 'errors' | 'all';
  workers: number;
  drainDelayMs: number;
  drainTimeoutMs: number;
  adminHost: string;
  adminPort: number;
  token?: string;
  nodeTimeoutMs: number;
  node?: string;
  resources?: Record<string, number>;
  handoverTimeoutMs: number;
  healthPort?: number;
  envFile?: string[];
  stateDir: string;
  cluster: string;
  logLevel: LogLevel;
  nats?: string[];
  natsCreds?: string;
  natsCa?: string;
  natsCert?: string;
  natsKey?: string;
  direct: 'auto' | 'off';
  directHost?: string;
  directPorts?: [from: number, to: number];
  redis?: string;
  redisCa?: string;
  inspect?: boolean;
}

export interface ClientFlags {
  address: string;
  token?: string;
  stateDir: string;
}

export type Role = 'proxy' | 'controller' | 'agent';

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

const port = wholeNumber(0, 65535);
const milliseconds = wholeNumber(0, 2 ** 31 - 1);
const timeoutMs = wholeNumber(1, 2 ** 31 - 1);
const listed = (text: string): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

function origins(text: string, earlier: string[] = []): string[] {
  const parsed = listed(text).map((item) => {
    const url = URL.parse(item);
    if (item === '*') return item;
    if (url?.host && url.pathname.length <= 1) return `${url.protocol}//${url.host}`;
    throw new InvalidArgumentError('It must be an origin such as https://example.com, or *.');
  });
  return [...earlier, ...parsed];
}

function resources(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const parsed = listed(text).map((item) => {
    const [, name, amount] = /^([A-Za-z][\w./-]*)=(\d+(?:\.\d+)?)$/.exec(item) ?? [];
    if (!name) throw new InvalidArgumentError('It must look like gpu=2,memory=16.');
    if (name === 'gpu') wholeNumber(0, 1024)(amount as string);
    return [name, Number(amount)];
  });
  return { ...earlier, ...Object.fromEntries(parsed) };
}

function portRange(text: string): [from: number, to: number] {
  const [, first, last = first] = /^(\d+)(?:\s*-\s*(\d+))?$/.exec(text.trim()) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (from >= 1 && from <= to && to <= 65535) return [from, to];
  throw new InvalidArgumentError('It must be ports from 1 to 65535, such as 7000-7099.');
}

function reachableHost(text: string): string {
  const host = text.trim().replace(/^\[(.*)\]$/, '$1');
  const isWildcard = /^[0.:]*$/.test(host);
  if (!isWildcard && (isIP(host) || /^[\w.-]{1,253}$/.test(host))) return host;
  throw new InvalidArgumentError(
    'It must be a name or an address by which others reach this machine, with no port.',
  );
}

function clusterName(text: string): string {
  if (/^[\w-]{1,64}$/.test(text)) return text;
  throw new InvalidArgumentError('It must be up to 64 letters, digits, "_" or "-".');
}

function address(text: string): string {
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url && /^https?:$/.test(url.protocol)) return url.href.replace(/\/$/, '');
  throw new InvalidArgumentError('It must be a URL such as http://127.0.0.1:8265.');
}

/** Each flag has a variable: `--admin-port` is `TROUPE_ADMIN_PORT`. */
function flag<Value>(
  usage: string,
  description: string,
  fallback?: Value,
  parse?: (text: string, earlier: Value) => Value,
): Option {
  const option = new Option(usage, description).default(fallback);
  option.env(`TROUPE_${option.name().toUpperCase().replaceAll('-', '_')}`);
  return parse ? option.argParser(parse) : option;
}

const stateDirFlag = (): Option =>
  flag('--state-dir <folder>', 'the embedded store, releases and the admin token', '.troupe');

function serverFlags(): Record<Role | 'all', Option[]> {
  return {
    proxy: [
      flag('--host <address>', 'where applications are served', '127.0.0.1'),
      flag('--port <port>', 'the HTTP port; 0 for any free one', 8000, port),
      flag('--grpc-port <port>', 'switch gRPC on, at this port', undefined, port),
      flag(
        '--max-body-bytes <n>',
        'the largest request body',
        64 * 2 ** 20,
        wholeNumber(1, 2 ** 30),
      ),
      flag(
        '--send-timeout-ms <ms>',
        'end a response whose client takes no bytes for this long',
        60_000,
        timeoutMs,
      ),
      flag(
        '--receive-timeout-ms <ms>',
        'end an upload that sends no bytes for this long',
        30_000,
        timeoutMs,
      ),
      flag(
        '--max-websockets <n>',
        'the most WebSockets that one proxy process holds',
        16_384,
        wholeNumber(0, 2 ** 20),
      ),
      flag(
        '--cors-origin <origin>',
        'let pages of this origin call; repeatable',
        undefined,
        origins,
      ),
      flag(
        '--trust-proxy <list>',
        'addresses or CIDRs whose x-forwarded-* headers are believed, comma-separated',
      ),
      flag(
        '--access-log <mode>',
        'which requests are logged; errors are 5xx and cut streams',
        'errors',
      ).choices(['off', 'errors', 'all']),
      flag('--workers <n>', 'proxy processes that share the ports', 1, wholeNumber(1, 256)),
      flag(
        '--drain-delay-ms <ms>',
        'on SIGTERM, fail health checks this long first',
        0,
        milliseconds,
      ),
      flag('--drain-timeout-ms <ms>', 'then wait this long for requests', 60_000, milliseconds),
    ],
    controller: [
      flag('--admin-host <address>', 'where the admin API and metrics are served', '127.0.0.1'),
      flag('--admin-port <port>', 'their port; 0 for any free one', 8265, port),
      flag('--token <token>', 'the admin token; off loopback, one is generated if none is given'),
      flag(
        '--node-timeout-ms <ms>',
        'give up on a silent node',
        10_000,
        wholeNumber(2000, 2 ** 31 - 1),
      ),
    ],
    agent: [
      flag('--node <name>', "this machine's name in status (default: its host name)"),
      flag('--resources <list>', 'what this machine offers, such as gpu=2', undefined, resources),
      flag(
        '--handover-timeout-ms <ms>',
        'on SIGTERM, how long replicas may take to move and to finish long calls',
        120_000,
        milliseconds,
      ),
      flag(
        '--health-port <port>',
        'answer /-/livez at this port, on every address',
        undefined,
        wholeNumber(1, 65535),
      ),
      flag(
        '--direct-host <address>',
        'where others reach its replicas (default: the address by which it reaches NATS)',
        undefined,
        reachableHost,
      ),
      flag(
        '--direct-ports <from-to>',
        'the ports that its replicas may take, one each (default: any)',
        undefined,
        portRange,
      ),
    ],
    all: [
      flag(
        '--nats <urls>',
        'NATS servers, comma-separated (default: local sockets)',
        undefined,
        listed,
      ),
      flag('--nats-creds <file>', 'a NATS credentials file'),
      flag('--nats-ca <file>', "the authority that signed NATS's certificate"),
      flag('--nats-cert <file>', 'a client certificate for NATS'),
      flag('--nats-key <file>', 'its private key'),
      flag('--direct <mode>', 'with NATS, send calls straight to replicas', 'auto').choices([
        'auto',
        'off',
      ]),
      flag('--redis <url>', 'the Redis server (default: an embedded store)'),
      flag('--redis-ca <file>', "the authority that signed Redis's certificate"),
      flag(
        '--cluster <name>',
        'separates clusters that share NATS or Redis',
        'default',
        clusterName,
      ),
      flag(
        '--env-file <file>',
        'variables for this process and its replicas, read again for each start; repeatable',
        undefined,
        repeated,
      ),
      stateDirFlag(),
      flag('--log-level <level>', 'the least that is logged', 'info').choices(LOG_LEVELS),
    ],
  };
}

const HEADINGS = { proxy: 'Proxy:', controller: 'Controller:', agent: 'Agent:', all: 'Cluster:' };

/** Every server command takes them all, so one set can be shared. Help shows those that apply. */
export function withServerFlags(command: Command, roles: readonly Role[]): Command {
  for (const [group, options] of Object.entries(serverFlags())) {
    const applies = group === 'all' || roles.includes(group as Role);
    for (const option of options) {
      command.addOption(option.helpGroup(HEADINGS[group as Role]).hideHelp(!applies));
    }
  }
  return command;
}

/** Runs before a command's flags are parsed, since the files may set their variables. */
export async function applyEnvFiles(program: Command, command: Command): Promise<void> {
  if (!command.options.some(({ long }) => long === '--env-file')) return;
  const options = { 'env-file': { type: 'string', multiple: true } } as const;
  const { values } = parseArgs({ args: program.args, options, strict: false });
  const named = values['env-file'] ?? [process.env.TROUPE_ENV_FILE];
  const files = named.filter((file) => typeof file === 'string');
  if (files.length === 0) return;
  await (await import('@troupe/agent/environment/env-files')).loadEnvFiles(files);
}

export function defaultServerFlags(): ServerFlags {
  const options = Object.values(serverFlags()).flat();
  const entries = options.map((option) => [option.attributeName(), option.defaultValue]);
  return Object.fromEntries(entries);
}

export function withClientFlags(command: Command): Command {
  return command
    .addOption(
      flag('--address <url>', "the controller's admin API", 'http://127.0.0.1:8265', address),
    )
    .addOption(flag('--token <token>', 'the admin token (default: the one in the state folder)'))
    .addOption(stateDirFlag());
}

export function withApplicationFlags(command: Command): Command {
  return command
    .argument('<file>', 'an application module, or troupe.yaml')
    .option('--name <name>', 'the name of the application (default: "default")')
    .option('--route-prefix <path>', 'where it is served (default: "/")');
}

export function withExamples(command: Command, ...examples: string[]): Command {
  const heading = examples.length > 1 ? 'Examples' : 'Example';
  return command.addHelpText(
    'after',
    `\n${heading}:\n${examples.map((line) => `  $ ${line}`).join('\n')}`,
  );
}

/** The single roles meet over NATS, and nowhere else. */
export function requireNats(command: Command): void {
  if (command.opts<ServerFlags>().nats?.length) return;
  command.error(
    `troupe ${command.name()} needs --nats <urls>. For one machine with nothing installed, use troupe start.`,
  );
}
