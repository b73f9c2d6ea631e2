import { type Cluster, eventually } from '../support/index.js';

/** Calls to the model of test/apps/python, by the name of a method and its arguments. */
export function pythonCalls(cluster: Cluster) {
  let calls = 0;
  const logOf = (id: string) => cluster.logs.filter(({ requestId }) => requestId === id);
  const start = (call: unknown[], headers = {}) => {
    const id = `python-${++calls}`;
    const leaving = new AbortController();
    const init = { headers: { 'x-request-id': id, ...headers }, signal: leaving.signal };
    const response = cluster.post('/run', call, init);
    response.catch(() => {});
    return { id, response, leave: () => leaving.abort() };
  };
  return {
    logOf,
    start,
    run: (...call: unknown[]) => cluster.call('/run', call),
    /** Resolves once the method is running in Python. */
    async hold(...call: unknown[]) {
      const started = start(call);
      await eventually(() => logOf(started.id).some(({ message }) => message === 'holding'));
      return started;
    },
  };
}
