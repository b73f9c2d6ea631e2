import { api, context, deployment, io } from 'troupe-serve';

const text = io.fields({ text: io.tensor({ type: 'string' }) });

class Keyed {
  whoami = api({ input: text, output: text }, () => ({ text: [context().key ?? ''] }));
}

export default deployment(Keyed, { multiplex: {} }).bind();
