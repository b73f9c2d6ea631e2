import { api, context, deployment, type Handle } from 'troupe-serve';
import { fromNode } from 'troupe-serve/node';
import { z } from 'zod';
import { Notebook } from './notebook.js';
import { fileRoutes } from './routes.js';
import { issueToken, requireUser } from './sign-in.js';

const Credentials = z.object({ user: z.string().regex(/^\w{1,40}$/), password: z.string() });

class Notes {
  constructor(private readonly notebooks: Handle<Notebook>) {}

  signIn = api({ input: Credentials }, ({ user, password }) => issueToken(user, password));

  add = api({ input: z.object({ text: z.string() }) }, ({ text }) => this.#notebook().add([text]));

  list = api({ input: z.object({ tag: z.string() }).optional() }, (filter) =>
    this.#notebook().list(filter?.tag),
  );

  fetch = fromNode(fileRoutes(() => this.#notebook()));

  /** The key comes from the token, so nobody can ask for another user's notes. */
  #notebook(): Handle<Notebook> {
    return this.notebooks.$with({ key: context().locals.user });
  }
}

const notebooks = deployment(Notebook, { actor: {} }).bind();
export default deployment(Notes, { middleware: [requireUser] }).bind(notebooks);
