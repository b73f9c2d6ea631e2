import { readFile } from 'node:fs/promises';
import { api, batch, deployment, type Handle, ServeError } from 'troupe-serve';
import { z } from 'zod';
import { download } from './download.js';

class FeatureRunner {
  #vocabulary!: string[];

  constructor(private readonly allowedOrigins: string[]) {}

  async setup(): Promise<void> {
    const text = await readFile(new URL('vocabulary.txt', import.meta.url), 'utf8');
    this.#vocabulary = wordsOf(text);
  }

  // The work is mostly waiting, so several batches may run: one slow origin holds up only its own.
  extract = batch({ maxSize: 16, maxConcurrent: 4 }, (urls: string[], tasks) =>
    Promise.all(
      tasks.map(async ({ signal, discard }, index) => {
        try {
          return this.#featuresOf(await download(urls[index] ?? '', this.allowedOrigins, signal));
        } catch (error) {
          if (!(error instanceof ServeError)) throw error;
          return discard(error.status, error.message, { code: error.code });
        }
      }),
    ),
  );

  #featuresOf(text: string): { words: number; counts: Record<string, number> } {
    const words = wordsOf(text);
    const counts = new Map(this.#vocabulary.map((word) => [word, 0]));
    for (const word of words) {
      const count = counts.get(word);
      if (count !== undefined) counts.set(word, count + 1);
    }
    return { words: words.length, counts: Object.fromEntries(counts) };
  }
}

class Features {
  constructor(private readonly runner: Handle<FeatureRunner>) {}

  features = api(
    {
      input: z.object({ url: z.url({ protocol: /^https?$/ }) }),
      description: "Downloads a text, and counts the vocabulary's words in it.",
    },
    ({ url }) => this.runner.extract(url),
  );
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

export default ({ allowedOrigins = [] }: { allowedOrigins?: string[] } = {}) => {
  const origins = allowedOrigins.map((origin) => new URL(origin).origin);
  return deployment(Features).bind(deployment(FeatureRunner).bind(origins));
};
