import { api, batch, context, deployment, type Handle, type Python, python } from 'troupe-serve';
import { z } from 'zod';

/** The methods of the class in model.py. */
interface Sentiment {
  score(texts: string[]): number[];
}

class Model {
  #sentiment!: Python<Sentiment>;

  // Runs once in each replica, before it takes requests.
  async setup(): Promise<void> {
    this.#sentiment = await python<Sentiment>('./model.py:Sentiment');
  }

  // Callers pass one text. Texts that arrive together go to Python together.
  score = batch({ maxSize: 32 }, (texts: string[]) => this.#sentiment.score(texts));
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
