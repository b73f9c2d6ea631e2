import { isReference, resolveReference } from '@troupe/protocol/agent/env-references';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { redact } from '@troupe/shared/log/redactor';

/**
 * A deployment's `env`, for the process that only reads a manifest. That may run on a laptop which
 * has no secrets, so a reference that can't be resolved gets a placeholder: a constructor that
 * checks for its key, or hands it to a client, then still runs.
 */
export class StandInEnv {
  readonly #secrets: string[] = [];
  readonly #placeheld = new Set<string>();
  readonly #machine = { ...process.env };

  /** Adds to `process.env`. */
  async add(env: DeploymentOptions['env']): Promise<void> {
    for (const [name, value] of Object.entries(env ?? {})) {
      if (!isReference(value)) process.env[name] = value;
      else {
        const secret = await resolveReference(value, this.#machine).catch(() => undefined);
        if (secret === undefined) this.#placeheld.add(name);
        else this.#secrets.push(secret);
        // The placeholder is a valid URL, since many secrets are.
        process.env[name] = secret ?? `placeholder://${encodeURIComponent(name)}.invalid`;
      }
    }
  }

  /** An error of the application's, with no secret in it, and with what may have caused it. */
  explain(error: string): string {
    const message = redact(error, this.#secrets);
    if (this.#placeheld.size === 0) return message;
    return (
      `${message}\nThis machine has no value for ${[...this.#placeheld].join(', ')}, so the code ` +
      'saw a placeholder. If that is the cause, use the value in setup(), which runs only in replicas.'
    );
  }
}
