// A small graph with something for every panel of the dashboard.
import { setTimeout as sleep } from 'node:timers/promises';
import { api, batch, context, deployment, type Handle } from 'troupe-serve';

class Embedder {
  embed = batch({ maxSize: 16 }, async (texts: string[]) => {
    await sleep(4 + texts.length);
    return texts.map((text) => text.length);
  });
}

class Ranker {
  constructor(private readonly embedder: Handle<Embedder>) {}

  async rank(text: string) {
    return await this.embedder.embed(text);
  }
}

class Search {
  constructor(
    private readonly ranker: Handle<Ranker>,
    private readonly embedder: Handle<Embedder>,
  ) {}

  search = api((text: string) => Promise.all([this.ranker.rank(text), this.embedder.embed(text)]));

  say = api((text: string) => context().log.warn(text, { [text]: text, stack: text }));

  crash = api((text: string) => {
    console.error(text);
    process.exit(3);
  });
}

const embedder = deployment(Embedder, { autoscaling: { maxReplicas: 2 } }).bind();
export default deployment(Search).bind(deployment(Ranker).bind(embedder), embedder);
