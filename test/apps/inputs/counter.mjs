import { api, context, deployment, io } from 'troupe-serve';

class Counter {
  count = api({ input: io.stream() }, async (pieces) => {
    const { log } = context();
    let bytes = 0;
    log.info('began');
    try {
      for await (const piece of pieces) {
        bytes += piece.length;
        log.info(`has ${bytes}`);
      }
    } catch (error) {
      log.info('broke off');
      throw error;
    }
    return bytes;
  });
}

const drainMs = process.env.DRAIN_MS;
export default deployment(Counter, {
  idempotent: true,
  maxOngoingRequests: 1,
  ...(drainMs && { gracefulShutdownTimeoutMs: Number(drainMs) }),
}).bind();
