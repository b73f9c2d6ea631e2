// `npm start`: serves the example from a fresh clone. `npm start -- --port 9000` passes flags on.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { prepareClone } from './prepare-clone.mjs';
import { ROOT } from './root.mjs';

prepareClone();

// In this process rather than a child, so that Ctrl-C reaches the command exactly once.
const cli = join(ROOT, 'dist/troupe.js');
process.argv.splice(1, 1, cli, 'run', join(ROOT, 'examples/reviews/app.ts'));
await import(pathToFileURL(cli).href);
