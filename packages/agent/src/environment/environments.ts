import { isReference, resolveReference } from '@troupe/protocol/agent/env-references';
import type { ReplicaOrder } from '@troupe/protocol/control/messages';
import type { EnvReference } from '@troupe/protocol/control/options';
import type { Logger } from '@troupe/shared/log/logger';
import { ownEnvironment, readEnvFiles } from './env-files.js';
import { replicaEnvironment } from './replica-environment.js';
import { secretsIn } from './secrets-in.js';

export type Deployed = Pick<ReplicaOrder, 'application' | 'spec'>;

export interface Machine {
  name: string;
  hasGpus: boolean;
  envFiles: readonly string[];
  /** Every deployment that the agent knows of, wherever its replicas are. */
  deployed(): Deployed[];
  /** Masks these in the output of every replica on the machine. */
  hide(secrets: readonly string[]): void;
}

/** Makes each replica's environment from what the machine holds at that moment. */
export class Environments {
  readonly #warnedOf = new Set<string>();

  constructor(
    private readonly machine: Machine,
    private readonly log: Logger,
  ) {}

  async of(order: ReplicaOrder): Promise<NodeJS.ProcessEnv> {
    const own = ownEnvironment();
    const fromFiles = await readEnvFiles(this.machine.envFiles);
    const variables = { ...own };
    for (const [name, value] of Object.entries(fromFiles)) {
      // The environment wins, as with Node.js's own --env-file. Empty is Compose's "unset".
      if (!own[name]) variables[name] = value;
      else if (own[name] !== value) this.#warnOfShadow(name);
    }
    const env = await replicaEnvironment(variables, order, this.machine);
    const given = referencesOf(order).map(([name]) => [name, env[name]]);
    this.machine.hide([
      ...secretsIn(Object.fromEntries(given)),
      ...secretsIn(fromFiles),
      ...(await this.#secretsOfOthers(order, variables)),
    ]);
    return env;
  }

  /**
   * A replica can print what another deployment refers to: it inherits the machine's variables,
   * and it gets the errors of the deployments that it calls.
   */
  async #secretsOfOthers(order: ReplicaOrder, variables: NodeJS.ProcessEnv): Promise<string[]> {
    const withinReach = new Map<string, [string, EnvReference]>();
    for (const other of this.machine.deployed()) {
      for (const entry of referencesOf(other)) {
        if ('fromFile' in entry[1] && other.application !== order.application) continue;
        withinReach.set(JSON.stringify(entry), entry);
      }
    }
    const secrets: string[] = [];
    for (const [name, reference] of withinReach.values()) {
      const value = await resolveReference(reference, variables).catch(() => undefined);
      secrets.push(...secretsIn({ [name]: value }));
    }
    return secrets;
  }

  #warnOfShadow(name: string): void {
    if (this.#warnedOf.has(name)) return;
    this.#warnedOf.add(name);
    this.log.warn(`${name} is set in the environment, so its value in --env-file is not used.`);
  }
}

function referencesOf({ spec }: Deployed): [string, EnvReference][] {
  return Object.entries(spec.env).flatMap(([name, value]) =>
    isReference(value) ? [[name, value]] : [],
  );
}
