import { api, context, deployment, type Handle } from 'troupe-serve';
import { z } from 'zod';
import { rateLimit } from './rate-limit.js';
import { signIn, signingKey } from './sign-in.js';

/** With the limit on a note's length, this keeps a notebook's state well under 1 MiB. */
const MAX_NOTES = 100;

/** One for each user. It is not the ingress, so no client can name its key. */
class Notebook {
  state = { notes: [] as string[] };

  add(text: string): number {
    this.state.notes = [...this.state.notes, text].slice(-MAX_NOTES);
    return this.state.notes.length;
  }

  list(): string[] {
    return this.state.notes;
  }
}

class Notes {
  constructor(private readonly notebooks: Handle<Notebook>) {}

  /** Without a secret, the start fails and not each request. */
  setup(): void {
    signingKey();
  }

  add = api({ input: z.object({ text: z.string().min(1).max(2000) }) }, async ({ text }) => ({
    count: await this.#mine().add(text),
  }));

  list = api(() => this.#mine().list());

  #mine(): Handle<Notebook> {
    return this.notebooks.$with({ key: context().locals.user });
  }
}

export default deployment(Notes, {
  middleware: [signIn, rateLimit({ requests: 20, windowMs: 60_000 })],
}).bind(deployment(Notebook, { actor: {} }).bind());
