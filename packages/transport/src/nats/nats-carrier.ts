import { randomBytes } from 'node:crypto';
import type { NatsSettings } from '@troupe/protocol/agent/settings';
import type { Logger } from '@troupe/shared/log/logger';
import type { Carrier, ChannelEvents } from '../channel.js';
import type { TransportOptions } from '../transport.js';
import { NatsChannel, type NatsPost } from './nats-channel.js';
import { NatsConnection, type NatsWatcher } from './nats-connection.js';
import {
  formatPacket,
  makeHandshake,
  type Packet,
  parsePacket,
  readCapabilities,
  UNKNOWN_COUNT,
} from './nats-packet.js';
import type { NatsMessage } from './nats-session.js';
import { nameIn, Subjects } from './nats-subjects.js';
import { readVerdict, Witness } from './nats-witness.js';

export type MakeNatsChannel = (events: ChannelEvents) => NatsChannel;

function randomName(): string {
  return randomBytes(6).toString('hex');
}

/** The two ends of a channel have different ids, because a process may dial itself. */
function otherEnd(id: string): string {
  return id[0] === '~' ? id.slice(1) : `~${id}`;
}

/** Every channel of a process shares one NATS connection and one inbox subject. */
export class NatsCarrier implements Carrier, NatsPost, NatsWatcher {
  readonly handshake: Uint8Array;
  readonly #subjects: Subjects;
  readonly #inbox: string;
  readonly #connection: NatsConnection;
  readonly #witness: Witness;
  readonly #channels = new Map<string, NatsChannel>();
  readonly #channelPrefix = randomName();
  #dialled = 0;

  static async open(
    settings: NatsSettings,
    { waitForServer = false, name = randomName() }: TransportOptions,
    log: Logger,
  ): Promise<NatsCarrier> {
    const carrier = new NatsCarrier(settings, name, log);
    await carrier.#connection.open(waitForServer);
    return carrier;
  }

  private constructor(settings: NatsSettings, name: string, log: Logger) {
    this.handshake = makeHandshake(settings.direct !== undefined);
    this.#subjects = new Subjects(settings.cluster);
    this.#inbox = this.#subjects.inbox(name);
    this.#connection = new NatsConnection(settings, this.#subjects, this, log);
    this.#witness = new Witness(this.#connection, this.#subjects);
    this.#connection.subscribe(this.#inbox, (message) => this.#receive(message));
    this.#connection.subscribe(`${this.#inbox}.*`, (message) => this.#receiveReply(message));
  }

  get downMs(): number {
    return this.#connection.outage?.elapsedMs ?? 0;
  }

  get fault(): string | undefined {
    return this.#connection.outage?.fault;
  }

  get hasGivenUp(): boolean {
    return this.#connection.outage?.isPastGrace ?? false;
  }

  get localAddress(): string | undefined {
    return this.#connection.localAddress;
  }

  dial(address: string, events: ChannelEvents): NatsChannel {
    const id = `${this.#channelPrefix}${(this.#dialled++).toString(36)}`;
    const channel = new NatsChannel(id, this.#subjects.listener(address), this, events, 'dialled');
    this.#channels.set(id, channel);
    return channel;
  }

  async listen(address: string, accept: (make: MakeNatsChannel) => void): Promise<() => void> {
    const stop = this.#connection.subscribe(this.#subjects.listener(address), ({ reply, data }) => {
      const packet = this.#parse(reply);
      if (!packet) return;
      const id = otherEnd(packet.channel);
      const known = this.#channels.get(id);
      if (known) known.receive(packet, data);
      else if (packet.kind === 'open') {
        accept((events) => {
          const channel = new NatsChannel(id, packet.from, this, events, 'accepted');
          channel.peerCapabilities = readCapabilities(data);
          this.#channels.set(id, channel);
          return channel;
        });
      }
    });
    await this.#connection.confirm().catch((refusal: unknown) => {
      stop();
      throw refusal;
    });
    return stop;
  }

  vouch(name: string): () => void {
    return this.#witness.vouch(name);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  get maxPayloadBytes(): number {
    return this.#connection.maxPayloadBytes;
  }

  send(to: string, packet: Omit<Packet, 'from'>, payload?: Uint8Array): void {
    this.#connection.publish(to, formatPacket(this.#inbox, packet), payload);
  }

  askWitness(peer: string, channel: string): void {
    const question = { channel, kind: 'ask', sequence: 0, round: 0, count: 0 } as const;
    this.send(this.#subjects.witness(nameIn(peer)), question);
  }

  after(delayMs: number, callback: () => void): void {
    setTimeout(callback, delayMs).unref();
  }

  forget(channel: string): void {
    this.#channels.delete(channel);
  }

  disconnected(): void {
    for (const channel of this.#channels.values()) channel.pause();
  }

  gaveUp(): void {
    for (const channel of [...this.#channels.values()]) if (!channel.standingBy) channel.abort();
  }

  reconnected(): void {
    for (const channel of this.#channels.values()) channel.probe();
  }

  /** Only inboxes of this cluster are answered: publishing elsewhere could be refused. */
  #parse(subject = ''): Packet | undefined {
    const packet = parsePacket(subject);
    return packet && this.#subjects.isInbox(packet.from) ? packet : undefined;
  }

  #receive({ reply, data }: NatsMessage): void {
    const packet = this.#parse(reply);
    if (!packet) return;
    const id = otherEnd(packet.channel);
    const channel = this.#channels.get(id);
    if (channel?.owns(packet)) channel.receive(packet, data);
    else if (packet.kind !== 'close') {
      const unknown = { sequence: 0, round: 0, count: UNKNOWN_COUNT };
      this.send(packet.from, { channel: id, kind: 'close', ...unknown });
    }
  }

  /** A reply's subject is a packet of our own, which either bounced or asked a witness. */
  #receiveReply({ subject, data }: NatsMessage): void {
    const packet = parsePacket(subject);
    if (!packet) return;
    const channel = this.#channels.get(packet.channel);
    if (packet.kind === 'ask') channel?.witnessed(readVerdict(data));
    else channel?.bounced(packet);
  }
}
