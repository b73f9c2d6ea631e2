import { join } from 'node:path';
import { build } from 'esbuild';
import { ROOT } from './root.mjs';

/** Bundles the dashboard with its libraries, so that the page asks no other server for anything. */
export async function buildDashboard(outdir) {
  await build({
    absWorkingDir: join(ROOT, 'packages/dashboard'),
    entryPoints: [
      { in: 'src/main.tsx', out: 'dashboard' },
      { in: 'src/styles/index.css', out: 'dashboard' },
      { in: 'src/index.html', out: 'index' },
      { in: 'src/icon.svg', out: 'icon' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
  });
}
