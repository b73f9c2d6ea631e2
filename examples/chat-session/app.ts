import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, type Handle } from 'troupe-serve';
import { z } from 'zod';

const MS_PER_TOKEN = 30;
/** With the limit on a message's length, this keeps a session's state well under 1 MiB. */
const MAX_MESSAGES = 100;

interface Message {
  role: 'user' | 'assistant';
  text: string;
}

/** Has the shape of a language model, and only recalls what was said. Put yours in `reply`. */
class Model {
  async *reply(history: Message[]): AsyncGenerator<string> {
    const [latest, previous] = history.filter(({ role }) => role === 'user').reverse();
    const recalled = previous ? ` Before that, you said "${previous.text.slice(0, 80)}".` : '';
    for (const token of `You said "${latest?.text}".${recalled}`.split(/(?= )/)) {
      await sleep(MS_PER_TOKEN, undefined, { signal: context().signal });
      yield token;
    }
  }
}

/** One instance for each value of the x-troupe-key header. */
class Session {
  state: { history: Message[] } | undefined = { history: [] };

  constructor(private readonly model: Handle<Model>) {}

  say = api(
    { input: z.object({ text: z.string().trim().min(1).max(2000) }) },
    async function* (this: Session, { text }) {
      const history: Message[] = [...(this.state?.history ?? []), { role: 'user', text }];
      let reply = '';
      for await (const token of this.model.reply(history)) {
        reply += token;
        yield token;
      }
      history.push({ role: 'assistant', text: reply });
      this.state = { history: history.slice(-MAX_MESSAGES) };
    },
  );

  history = api(() => this.state?.history);

  forget = api(() => {
    this.state = undefined;
  });
}

export default deployment(Session, { actor: {}, replicas: 2 }).bind(deployment(Model).bind());
