// Given to a replica as `--import`, which the threads and the forks that it starts inherit.
import { fileURLToPath } from 'node:url';
import { isMainThread } from 'node:worker_threads';

const dist = fileURLToPath(new URL('..', import.meta.url));

// Troupe's own entries install the hooks themselves, once their imports are out of the way.
if (!isMainThread || !process.argv[1]?.startsWith(dist)) {
  const { installHooks } = await import('../resolve-hook.js');
  installHooks(process.argv[1] ?? '');
}
