import { api, batch, context, deployment, type Handle, ServeError } from 'troupe-serve';
import { z } from 'zod';
import { loadModel, type Model } from './model.js';

/** Holds the model. Only other deployments can reach it. */
class Scorer {
  #model!: Model;

  async setup() {
    this.#model = await loadModel();
  }

  // Callers pass one text each. Those that arrive together reach the model together.
  score = batch({ maxSize: 32 }, (texts: string[]) => this.#model.scoreAll(texts));
}

const Review = z.object({
  text: z.string().meta({ examples: ['Not bad at all, and really easy to use'] }),
});

/** The ingress: its `api` fields are the HTTP routes. */
class Reviews {
  constructor(private readonly scorer: Handle<Scorer>) {}

  rate = api({ input: Review, description: 'Scores a review from -1 to 1.' }, async ({ text }) => {
    if (!text.trim()) throw new ServeError(422, 'text is empty');
    return { score: await this.scorer.score(text), servedBy: context().replicaId };
  });
}

const scorer = deployment(Scorer, { replicas: 2 }).bind();
export default deployment(Reviews).bind(scorer);
