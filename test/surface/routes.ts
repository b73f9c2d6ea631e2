import { readFileSync } from 'node:fs';
import { CLI } from '../support/index.js';

/** The code that the command's launcher runs. */
const PROGRAM = CLI.replace(/\.js$/, '.cjs');
const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'];
/** Paths that the code matches in pieces, so that no one string in the build spells them. */
const ASSEMBLED = ['/v2/models/:model', '/v2/models/:model/versions/:version'].flatMap((model) => [
  model,
  `${model}/ready`,
  `${model}/infer`,
]);
const EXAMPLES: Record<string, string> = { ':model': 'model', ':version': '1' };

/** Tries every path that is spelled out in the build, and lists those that the port at `url` has. */
export async function describeRoutes(url: string): Promise<string[]> {
  const spelled = readFileSync(PROGRAM, 'utf8').match(/(?<=")\/[\w-][\w./:-]*(?<!\/)(?=")/g) ?? [];
  const lines: string[] = [];
  for (const path of [...new Set(['/', ...spelled, ...ASSEMBLED])].sort()) {
    const target = url + path.replace(/:\w+/g, (parameter) => EXAMPLES[parameter] ?? 'default');
    const served: string[] = [];
    for (const method of METHODS) {
      const response = await fetch(target, { method, redirect: 'manual' });
      await response.arrayBuffer();
      if (response.status !== 404 && response.status !== 405) served.push(method);
    }
    if (served.length === 0) continue;
    lines.push(`${path}  ${served.length === METHODS.length ? 'any method' : served.join(' ')}`);
  }
  return lines;
}
