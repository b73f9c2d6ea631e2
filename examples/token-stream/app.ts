import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, type Handle } from 'troupe-serve';
import { z } from 'zod';

const MS_PER_TOKEN = 30;

/** Has the shape of a language model, and only repeats its prompt. Put yours in `generate`. */
class Parrot {
  async *generate(prompt: string, maxTokens: number): AsyncGenerator<string> {
    const { signal, log } = context();
    const words = prompt.split(/\s+/);
    let tokens = 0;
    try {
      while (tokens < maxTokens) {
        // The signal aborts when the client leaves, so not even this step is finished for nobody.
        await sleep(MS_PER_TOKEN, undefined, { signal });
        yield `${words[tokens++ % words.length]} `;
      }
    } finally {
      log.info('Generation ended', { tokens, clientLeft: signal.aborted });
    }
  }
}

class Completions {
  constructor(private readonly model: Handle<Parrot>) {}

  complete = api(
    {
      input: z.object({
        prompt: z.string().trim().min(1),
        maxTokens: z.int().min(1).max(10_000).default(50),
      }),
    },
    async function* (this: Completions, { prompt, maxTokens }) {
      yield* this.model.generate(prompt, maxTokens);
    },
  );
}

export default deployment(Completions).bind(deployment(Parrot).bind());
