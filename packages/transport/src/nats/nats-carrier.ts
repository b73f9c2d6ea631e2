import { randomBytes } from 'node:crypto';
import type { NatsSettings } from '@troupe/protocol/agent/settings';
import type { Logger } from '@troupe/shared/log/logger';
import type { Carrier } from '../channel.js';
import type { TransportOptions } from '../transport.js';
import { NatsChannel, type NatsPost } from './nats-channel.js';
import { connectToNats } from './nats-connection.js';
import {
  formatPacket,
  type Packet,
  parsePacket,
  readCapabilities,
  UNKNOWN_COUNT,
} from './nats-packet.js';

/** Moving to another server takes far less. After this, waiting calls are better told at once. */
const OUTAGE_GRACE_MS = 1500;

function randomName(): string {
  return randomBytes(6).toString('hex');
}

/** The two ends of a channel have different ids, because a process may dial itself. */
function otherEnd(id: string): string {
  return id[0] === '~' ? id.slice(1) : `~${id}`;
}

/** Every channel of a process shares one NATS connection and one inbox subject. */
export async function natsCarrier(
  settings: NatsSettings,
  { waitForServer = false, name = randomName() }: TransportOptions,
  log: Logger,
): Promise<Carrier> {
  const prefix = `troupe.${settings.cluster}`;
  const channelPrefix = randomName();
  const inbox = `${prefix}.in.${name}`;
  const channels = new Map<string, NatsChannel>();
  let dialled = 0;
  let outage: { since: number; giveUp: NodeJS.Timeout } | undefined;

  const watcher = {
    disconnected(): void {
      for (const channel of channels.values()) channel.pause();
      const abortAll = (): void => {
        for (const channel of [...channels.values()]) channel.abort();
      };
      outage ??= {
        since: performance.now(),
        giveUp: setTimeout(abortAll, OUTAGE_GRACE_MS).unref(),
      };
    },
    reconnected(): void {
      clearTimeout(outage?.giveUp);
      outage = undefined;
      for (const channel of channels.values()) channel.probe();
    },
  };
  const connection = await connectToNats(settings, waitForServer, watcher, log);

  const post: NatsPost = {
    get maxPayloadBytes() {
      return connection.maxPayloadBytes;
    },
    send(to, packet, payload) {
      if (!outage) connection.publish(to, formatPacket(inbox, packet), payload);
    },
    after: (delayMs, callback) => void setTimeout(callback, delayMs).unref(),
    forget: (id) => void channels.delete(id),
  };

  const receive = (packet: Packet, payload: Uint8Array): void => {
    const id = otherEnd(packet.channel);
    const channel = channels.get(id);
    if (channel?.owns(packet)) channel.receive(packet, payload);
    else if (packet.kind !== 'close') {
      post.send(packet.from, {
        channel: id,
        kind: 'close',
        sequence: 0,
        round: 0,
        count: UNKNOWN_COUNT,
      });
    }
  };
  connection.subscribe(inbox, ({ reply = '', data }) => receive(parsePacket(reply), data));
  connection.subscribe(`${inbox}.*`, ({ subject }) => {
    const packet = parsePacket(subject);
    channels.get(packet.channel)?.bounced(packet);
  });
  await connection.flush();

  return {
    get downMs() {
      return outage ? Math.max(1, performance.now() - outage.since) : 0;
    },
    get fault() {
      return outage && 'NATS cannot be reached.';
    },
    dial(address, events) {
      const id = `${channelPrefix}${(dialled++).toString(36)}`;
      const channel = new NatsChannel(id, `${prefix}.at.${address}`, post, events, 'dialled');
      channels.set(id, channel);
      return channel;
    },
    async listen(address, accept) {
      const stop = connection.subscribe(`${prefix}.at.${address}`, ({ reply = '', data }) => {
        const packet = parsePacket(reply);
        const id = otherEnd(packet.channel);
        const known = channels.get(id);
        if (known) known.receive(packet, data);
        else if (packet.kind === 'open') {
          accept((events) => {
            const channel = new NatsChannel(id, packet.from, post, events, 'accepted');
            channel.peerCapabilities = readCapabilities(data);
            channels.set(id, channel);
            return channel;
          });
        }
      });
      await connection.flush();
      return stop;
    },
    vouch: () => () => {},
    async close() {
      clearTimeout(outage?.giveUp);
      await connection.close();
    },
  };
}
