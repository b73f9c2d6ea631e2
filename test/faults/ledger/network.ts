import { execFileSync } from 'node:child_process';

const CABLE = 'cable';

function ip(...args: string[]): void {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  execFileSync('ip', args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
}

/** Two network namespaces and a cable between them. Neither can reach anything else. */
export class Network {
  readonly nearAddress = '10.0.0.1';
  readonly #farAddress = '10.0.0.2';
  readonly #near: string;
  readonly #far: string;

  constructor(readonly name: string) {
    this.#near = `${name}-near`;
    this.#far = `${name}-far`;
  }

  /** What to put before a command, to run it in that namespace. */
  get onNearSide(): string[] {
    return ['ip', 'netns', 'exec', this.#near];
  }

  get onFarSide(): string[] {
    return ['ip', 'netns', 'exec', this.#far];
  }

  create(): void {
    const ends = { [this.#near]: this.nearAddress, [this.#far]: this.#farAddress };
    for (const side of Object.keys(ends)) ip('netns', 'add', side);
    ip('-n', this.#near, 'link', 'add', CABLE, 'type', 'veth', 'peer', CABLE, 'netns', this.#far);
    for (const [side, address] of Object.entries(ends)) {
      ip('-n', side, 'address', 'add', `${address}/30`, 'dev', CABLE);
      for (const device of ['lo', CABLE]) ip('-n', side, 'link', 'set', device, 'up');
    }
  }

  /** Packets vanish, and no connection is reset. */
  cut(): void {
    ip('-n', this.#near, 'link', 'set', CABLE, 'down');
  }

  heal(): void {
    ip('-n', this.#near, 'link', 'set', CABLE, 'up');
  }

  remove(): void {
    for (const side of [this.#near, this.#far]) {
      try {
        ip('netns', 'delete', side);
      } catch {
        // `create` did not get this far.
      }
    }
  }
}
