import { z } from 'zod';

/** With the limits on a message, this keeps a room's state well under 1 MiB. */
const MAX_MESSAGES = 100;

export const Message = z.object({
  /** Made by the sender, so that a message that is sent twice is kept once. */
  id: z.string().min(1).max(64),
  name: z.string().trim().min(1).max(40),
  text: z.string().trim().min(1).max(500),
});
export type Message = z.output<typeof Message>;

/** One instance for each room's name. It knows nothing of who is listening. */
export class Room {
  state = { messages: [] as Message[] };

  say(message: Message): void {
    const { messages } = this.state;
    if (messages.some(({ id }) => id === message.id)) return;
    this.state.messages = [...messages, message].slice(-MAX_MESSAGES);
  }
}
