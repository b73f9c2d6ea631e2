import assert from 'node:assert/strict';
import { once } from 'node:events';
import { type ClientHttp2Session, connect, constants } from 'node:http2';
import { status } from '@grpc/grpc-js';
import { createLogger } from '@troupe/shared/log/logger';
import { eventually } from '../../../test/support/eventually.js';
import { Gateway } from '../src/gateway.js';
import { type GrpcServer, startGrpcServer } from '../src/grpc/grpc-server.js';
import { Call, hex } from './bento-messages.js';

const LIMITS = { maxBodyBytes: 2 ** 20, sendTimeoutMs: 60_000, receiveTimeoutMs: 30_000 };
/** With the room that is kept for small bodies. */
const BUDGET_BYTES = (512 + 32) * 2 ** 20;
const FREE_BYTES = 1000;
/** The frame header of a message of 65,536 bytes, and the first 600 of them. */
const UNFINISHED = Buffer.concat([hex('00 00 01 00 00'), Buffer.alloc(600)]);

describe('the gRPC server, before it has heard from a controller', () => {
  let gateway: Gateway;
  let server: GrpcServer;
  let session: ClientHttp2Session;

  beforeEach(async () => {
    gateway = new Gateway({} as never, LIMITS, createLogger('error'), () => {});
    server = await startGrpcServer(gateway, { host: '127.0.0.1', port: 0 });
    session = connect(`http://${server.address}`);
  });
  afterEach(() => {
    session.destroy();
    server.close();
  });

  const open = (headers = {}) =>
    session.request({
      ':method': 'POST',
      ':path': Call.path,
      'content-type': 'application/grpc',
      ...headers,
    });
  async function statusOf(stream: ReturnType<typeof open>) {
    const [headers] = await once(stream, 'response');
    return `${status[headers['grpc-status']]}: ${decodeURI(headers['grpc-message'])}`;
  }
  function hasRoomFor(bytes: number) {
    if (gateway.bodies.hold(bytes)) return false;
    gateway.bodies.release(bytes);
    return true;
  }

  it('is unavailable, and does not claim that the application is missing', async () => {
    assert.match(await statusOf(open().end(hex('00 00 00 00 00'))), /^UNAVAILABLE: .*controller/);
  });

  it('widens the upload window, and waits on a call whose deadline is 30 days away', async () => {
    const stream = open({ 'grpc-timeout': '720H' });
    const outcome = statusOf(stream);
    await eventually(() => session.state.remoteWindowSize! >= 4 * 2 ** 20);
    assert.equal(session.remoteSettings.initialWindowSize, 4 * 2 ** 20);
    stream.end(hex('00 00 00 00 00'));
    assert.match(await outcome, /^UNAVAILABLE: .*controller/);
  });

  it('holds unfinished uploads against the body budget, until they end', async () => {
    gateway.bodies.hold(BUDGET_BYTES - FREE_BYTES);
    const [first, second] = [open(), open()];
    first.write(UNFINISHED);
    await eventually(() => !hasRoomFor(FREE_BYTES));
    second.write(UNFINISHED);
    assert.match(await statusOf(second), /^UNAVAILABLE: .*too many request bodies/);
    first.close(constants.NGHTTP2_CANCEL);
    await eventually(() => hasRoomFor(FREE_BYTES));
    assert.equal(hasRoomFor(FREE_BYTES + 1), false);
  });

  it('is not held up in a drain by calls that brought no message, or two', async () => {
    assert.match(await statusOf(open().end()), /^UNIMPLEMENTED/);
    assert.match(await statusOf(open().end(Buffer.alloc(10))), /^UNIMPLEMENTED/);
    await server.drain();
  });
});
