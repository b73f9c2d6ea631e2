import { api, batch, context, deployment, type Handle } from 'troupe-serve';
import { z } from 'zod';

class Model {
  #weights = new Map<string, number>();

  // Runs once in each replica, before it takes requests. Load your own model here.
  async setup(): Promise<void> {
    this.#weights = new Map(Object.entries({ good: 1, great: 2, bad: -1, awful: -2 }));
  }

  // Callers pass one text. Texts that arrive together are scored together.
  score = batch({ maxSize: 32 }, (texts: string[]) =>
    texts.map((text) => {
      const words = text.toLowerCase().split(/\W+/);
      return words.reduce((sum, word) => sum + (this.#weights.get(word) ?? 0), 0);
    }),
  );
}

export class App {
  constructor(private readonly model: Handle<Model>) {}

  // Served at POST /rate.
  rate = api(
    { input: z.object({ text: z.string().meta({ examples: ['a great start'] }) }) },
    async ({ text }) => ({ score: await this.model.score(text), servedBy: context().replicaId }),
  );
}

export default deployment(App).bind(deployment(Model).bind());
