import { createLogger } from '@troupe/shared/log/logger';
import { PYTHON, TemporaryFolder } from '../../../test/support/index.js';
import { WorkScope } from '../src/calls/work-scope.js';
import { PythonHost } from '../src/python/python-host.js';

/** A real worker in a project of these files, with this test standing in for replica and agent. */
export function usePython(files: Record<string, string | Uint8Array>) {
  const home: any = { log: createLogger('error'), spec: { startupTimeoutMs: 60_000 } };
  let folder: TemporaryFolder;
  let host: PythonHost;
  before(() => {
    folder = new TemporaryFolder(files);
    const launch: any = { findsPython: true, projectFolder: folder.root };
    host = new PythonHost(home, launch, () =>
      host.hear({ type: 'python', interpreter: PYTHON, source: 'the test' }),
    );
  });
  after(() => host.stop().then(() => folder.close()));
  return {
    make(target: string, options = {}, instance?: object): Promise<any> {
      const scope = new WorkScope(home, { requestId: 'test', method: 'setup', headers: '' });
      return host.make(target, options, Object.assign(scope, { instance }));
    },
    release: (instance: object) => host.release(instance),
  };
}
