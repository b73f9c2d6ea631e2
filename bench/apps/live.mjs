import { api, deployment, io } from 'troupe-serve';

class Live {
  echo = api({ input: io.stream() }, async function* (messages) {
    for await (const message of messages) yield message;
  });

  count = api({ input: io.stream() }, async (pieces) => {
    let bytes = 0;
    for await (const piece of pieces) bytes += piece.length;
    return bytes;
  });
}

export default deployment(Live, { maxOngoingRequests: 16_384 }).bind();
