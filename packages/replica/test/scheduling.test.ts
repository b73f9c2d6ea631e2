import assert from 'node:assert/strict';
import type { Socket } from 'node:net';
import { deferred } from '@troupe/shared/async/deferred';
import { createLogger } from '@troupe/shared/log/logger';
import { DirectPort } from '@troupe/transport/direct/direct-port';
import { dialOffer } from '@troupe/transport/direct/direct-tls';
import type { Offer } from '@troupe/transport/direct/notes';
import { FramedLink } from '@troupe/transport/framed-link';
import { SocketChannel, type SocketSource } from '@troupe/transport/local/socket-channel';
import { defer } from '../../../test/support/cleanup.js';
import { Scheduler } from '../src/calls/scheduler.js';

const log = createLogger('error');

function linkOver(source: SocketSource, handlers: FramedLink['handlers']): FramedLink {
  const link = new FramedLink(
    (events) => new SocketChannel(source, events),
    log,
    () => {},
  );
  link.handlers = handlers;
  defer(() => link.abort());
  return link;
}

/** A replica's end of a link over TLS, and all that its router has heard by the time it closes. */
async function linkOverTls() {
  const port = new DirectPort({}, () => '127.0.0.1', log);
  defer(() => port.close());
  const [admitted, opened, ended] = [deferred<Socket>(), deferred(), deferred<unknown[]>()];
  const offer = await new Promise<Offer>((resolve) => port.offer(resolve, admitted.resolve));
  const heard: unknown[] = [];
  linkOver((onread) => dialOffer(offer, onread), {
    opened: () => opened.resolve(),
    message: (message) => heard.push(message),
    closed: () => ended.resolve(heard),
  });
  const link = linkOver(await admitted.promise, { message() {}, closed() {} });
  link.opened();
  await opened.promise;
  return { link, heard: ended.promise };
}

describe('the scheduler', () => {
  for (const work of ['call', 'batch']) {
    it(`lets a reply leave over TLS before a blocking ${work}, behind another frame`, async () => {
      const { link, heard } = await linkOverTls();
      // Whatever has not left when the work begins is lost, as if the work blocked for ever.
      const block = () => link.abort();
      const scheduler = new Scheduler(
        () => 2,
        () => {
          block();
          return true;
        },
      );
      scheduler.running = 1;

      link.send('chunk');
      setImmediate(() => {
        link.send('reply');
        scheduler.finished();
      });
      if (work === 'call') scheduler.add({ stats: { soloCalls: 1 } } as never);
      else scheduler.whenSettled(block);

      assert.deepEqual(await heard, ['chunk', 'reply']);
    });
  }
});
