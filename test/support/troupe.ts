import { join } from 'node:path';
import { type Exit, execute, type ProcessOptions, TestProcess } from './process.js';
import { ROOT } from './project.js';

/** The built command. Run `npm run build` first. */
export const CLI = join(ROOT, 'dist', 'troupe.js');

export interface TroupeOptions extends ProcessOptions {
  /** Another build's `troupe.js`, to run in place of this one's. */
  cli?: string | undefined;
}

/** Runs `troupe` to its end. */
export function troupe(args: readonly string[], options?: TroupeOptions): Promise<Exit> {
  return execute(process.execPath, [options?.cli ?? CLI, ...args], options);
}

export interface Ports {
  port?: number | undefined;
  adminPort?: number | undefined;
  grpcPort?: number | undefined;
}

/** A `troupe` command that keeps running: `run`, `start`, one role, or a client that follows. */
export class TroupeProcess extends TestProcess {
  constructor(
    args: readonly string[],
    options?: TroupeOptions,
    readonly ports: Ports = {},
    /** Holds once the process does its job. */
    private readonly isReady: (process: TroupeProcess) => Promise<boolean> = async () => true,
  ) {
    super(process.execPath, [options?.cli ?? CLI, ...args], options);
  }

  get url(): string {
    return `http://${this.#address('port')}`;
  }

  get adminUrl(): string {
    return `http://${this.#address('adminPort')}`;
  }

  get grpcAddress(): string {
    return this.#address('grpcPort');
  }

  async ready(): Promise<this> {
    await this.until(() => this.isReady(this), { what: 'it was ready', timeoutMs: 45_000 });
    return this;
  }

  /** Starts it again with the same ports and state folder, stopping it first if it still runs. */
  async restart(signal?: NodeJS.Signals): Promise<this> {
    await this.stop(signal);
    this.launch();
    return this.ready();
  }

  #address(kind: keyof Ports): string {
    if (this.ports[kind] === undefined) throw new Error(`${this} has no ${kind}.`);
    return `127.0.0.1:${this.ports[kind]}`;
  }
}
