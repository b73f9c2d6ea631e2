import { once } from 'node:events';
import { api, context, deployment, io } from 'troupe-serve';

const tensors = io.fields({ x: io.tensor({ type: 'float32' }) });

/** A field for each way in which a request can end. */
class Outcomes {
  fine = api(() => 'fine');
  hang = api(() => once(context().signal, 'abort').then(() => 'late'));
  infer = api({ input: tensors, output: tensors }, () => once(context().signal, 'abort'));
  crack = api(async function* () {
    yield 'first';
    throw new Error('cracked');
  });
  refuse = api({ input: io.stream() }, async function* (messages) {
    for await (const message of messages) throw new Error(`refused ${message}`);
    yield 'no messages';
  });
}

export default deployment(Outcomes).bind();
