import { readdirSync, rmSync } from 'node:fs';
import { freePort, isListening } from './ports.js';
import { TestProcess } from './process.js';
import { TemporaryFolder } from './project.js';

const CONFIG_FILE = 'server.conf';

export interface ServerOptions {
  /** Added after the defaults, so they override them. */
  args?: readonly string[];
  /** The text of a configuration file. */
  config?: string;
  /** From `freePort()`, for when the arguments have to name the port too. */
  port?: number;
}

/** A real NATS or Redis server on loopback. */
export class Server {
  readonly url: string;

  constructor(
    scheme: string,
    readonly port: number,
    readonly process: TestProcess,
    private readonly folder: TemporaryFolder,
  ) {
    this.url = `${scheme}://127.0.0.1:${port}`;
  }

  /** Changes with each `start`. */
  get pid(): number {
    return this.process.pid;
  }

  /** For SIGSTOP and SIGCONT. */
  kill(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.process.kill(signal);
    this.process.kill('SIGCONT');
    await this.process.exited;
  }

  /** Starts it again on the same port. */
  async start({ keepData = true } = {}): Promise<void> {
    for (const name of keepData ? [] : readdirSync(this.folder.root)) {
      if (name !== CONFIG_FILE) rmSync(this.folder.path(name), { recursive: true });
    }
    this.process.launch();
    await this.listening();
  }

  async listening(): Promise<this> {
    await this.process.until(() => isListening(this.port), { what: `${this.url} to listen` });
    return this;
  }

  async close(): Promise<void> {
    await this.process.close();
    this.folder.close();
  }
}

export async function startNats(options: ServerOptions = {}): Promise<Server> {
  const port = options.port ?? (await freePort());
  const args = ['--config', CONFIG_FILE, '--addr', '127.0.0.1', '--port', String(port)];
  return startServer('nats', port, args, { config: 'debug: false', ...options });
}

/** With an append-only file, so that what it has acknowledged outlives a SIGKILL. */
export async function startRedis(options: ServerOptions = {}): Promise<Server> {
  const port = options.port ?? (await freePort());
  const args = [CONFIG_FILE, '--bind', '127.0.0.1', '--port', String(port)];
  const durable = options.args?.includes('--sentinel') ? [] : ['--save', '', '--appendonly', 'yes'];
  return startServer('redis', port, [...args, ...durable], options);
}

function startServer(
  scheme: 'nats' | 'redis',
  port: number,
  defaults: readonly string[],
  { args = [], config = '' }: ServerOptions,
): Promise<Server> {
  const folder = new TemporaryFolder({ [CONFIG_FILE]: `${config}\n` });
  const process = new TestProcess(`${scheme}-server`, [...defaults, ...args], { cwd: folder.root });
  return new Server(scheme, port, process, folder).listening();
}
