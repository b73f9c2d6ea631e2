import { ServeError } from '@troupe/shared/errors/serve-error';
import { badParameter, clip } from './errors.js';
import { Places } from './places.js';
import type { Model } from './types.js';

/**
 * How many of one model's `embed` calls a replica has open. It is enough to fill several batches,
 * and few enough that a handle's queue, which takes 1,024 by default, does not overflow.
 */
const MAX_OPEN_EMBEDS = 256;

export interface Entry {
  name: string;
  model: Model;
  embeds: Places;
}

/** The models that one `openai()` serves. */
export class Catalogue {
  readonly #entries = new Map<string, Entry>();

  constructor(models: Record<string, Model>) {
    for (const [name, model] of Object.entries(models ?? {})) {
      const functions = [model?.chat, model?.embed].filter((each) => each !== undefined);
      if (functions.length === 0 || functions.some((each) => typeof each !== 'function')) {
        throw new TypeError(`openai(): the model "${name}" needs a chat or an embed function.`);
      }
      this.#entries.set(name, { name, model, embeds: new Places(MAX_OPEN_EMBEDS) });
    }
    if (this.#entries.size === 0) {
      throw new TypeError('openai() takes models by name: openai({ poet: { chat } }).');
    }
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  find(name: string, ability?: keyof Model): Entry {
    const entry = this.#entries.get(name);
    if (!entry) {
      const message = `There is no model "${clip(name)}". /v1/models lists them.`;
      throw new ServeError(404, message, { code: 'model_not_found', details: { param: 'model' } });
    }
    if (ability && !entry.model[ability]) {
      const route = ability === 'chat' ? '/v1/embeddings' : '/v1/chat/completions or /v1/responses';
      throw badParameter('model', `"${name}" can't ${ability}. Use it at ${route}.`);
    }
    return entry;
  }
}
