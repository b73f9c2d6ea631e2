import { api, context, deployment, type Handle, io } from 'troupe-serve';
import { servePage } from './page.js';
import { Message, Room } from './room.js';

/** Holds the sockets. One that was held by the room itself would keep the room's turn. */
class Door {
  constructor(private readonly rooms: Handle<Room>) {}

  fetch = servePage;

  join = api({ input: io.stream(Message) }, async function* (this: Door, messages) {
    const room = this.rooms.$with({ key: context().query.get('room') ?? 'lobby' });

    // Both directions run at once. A failure inward ends the watch, and closes the socket with its cause.
    const failure = new AbortController();
    sayAll(room, messages).catch((error: unknown) => failure.abort(error));

    for await (const state of room.$with({ signal: failure.signal }).$watch()) {
      yield state ?? { messages: [] };
    }
  });
}

async function sayAll(room: Handle<Room>, messages: AsyncIterable<Message>): Promise<void> {
  for await (const message of messages) await room.say(message);
}

const rooms = deployment(Room, { actor: {}, replicas: 2 }).bind();

export default deployment(Door, {
  replicas: 2,
  // Each open socket takes a slot.
  maxOngoingRequests: 1000,
  // The page connects again and loses nothing, so a deploy need not wait 10 minutes for its socket.
  gracefulShutdownTimeoutMs: 2000,
}).bind(rooms);
