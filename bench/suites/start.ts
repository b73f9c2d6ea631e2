import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { closeAll } from '../../test/support/cleanup.js';
import { freePort } from '../../test/support/ports.js';
import { TestProcess } from '../../test/support/process.js';
import { TemporaryFolder } from '../../test/support/project.js';
import {
  type Findings,
  interleaved,
  median,
  type Settings,
  table,
  verdict,
  withSpread,
} from '../figures.js';

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const CLI = here('../../dist/troupe.js');
const BARE = here('../peers/bare-server.mjs');

const STARTS_PER_ROUND = 7;
const SAVES_PER_ROUND = 3;
/** Short beside a bare server's start. Asking more often would take a core from what is measured. */
const POLL_MS = 5;
const PATIENCE_MS = 30_000;
/** For the old replicas to exit. */
const BETWEEN_SAVES_MS = 500;

const edition = (number: number): Record<string, string> => ({
  'edition.ts': `export const edition: string = 'edition ${number}';`,
});

function makeProject(replicas: number): TemporaryFolder {
  return new TemporaryFolder({
    'package.json': '{ "type": "module" }',
    'tsconfig.json': '{ "compilerOptions": { "module": "nodenext", "strict": true } }',
    'app.ts': `import { api, deployment } from 'troupe-serve';
      import { edition } from './edition.js';
      class Echo {
        echo = api((input: unknown) => ({ input, edition }));
      }
      export default deployment(Echo, { replicas: ${replicas} }).bind();`,
    ...edition(0),
  });
}

/** With node:http, since `fetch` costs several times the CPU. Undefined until it answers 200. */
function ask(port: number, agent: Agent): Promise<string | undefined> {
  const headers = { 'content-type': 'application/json' };
  return new Promise((resolve) => {
    request({ host: '127.0.0.1', port, path: '/echo', method: 'POST', headers, agent }, (reply) => {
      const give = (body?: string): void => resolve(reply.statusCode === 200 ? body : undefined);
      text(reply).then(give, () => give());
    })
      .on('error', () => resolve(undefined))
      .end('{}');
  });
}

async function replyThatHas(wanted: string, port: number, server: TestProcess): Promise<void> {
  const agent = new Agent({ keepAlive: true });
  const giveUpAt = performance.now() + PATIENCE_MS;
  while (!(await ask(port, agent))?.includes(wanted)) {
    if (!server.running || performance.now() > giveUpAt) {
      throw new Error(`It never answered.\n${server.report()}`);
    }
    await sleep(POLL_MS);
  }
  agent.destroy();
}

/** The caches are in `temporary`, so a new folder makes a first run. */
async function start(
  program: 'bare' | 'run' | 'watch',
  project: TemporaryFolder,
  temporary: TemporaryFolder,
): Promise<{ server: TestProcess; port: number; startMs: number }> {
  const [port, adminPort] = [await freePort(), await freePort()];
  const run = [CLI, 'run', 'app.ts', '--port', `${port}`, '--admin-port', `${adminPort}`];
  const args = { bare: [BARE, `${port}`], run, watch: [...run, '--watch'] }[program];
  const options = { cwd: project.root, env: { TMPDIR: temporary.root } };
  const began = performance.now();
  const server = new TestProcess(process.execPath, args, options);
  await replyThatHas('{}', port, server);
  return { server, port, startMs: performance.now() - began };
}

async function timeSaves(count: number, temporary: TemporaryFolder): Promise<number[]> {
  const project = makeProject(3);
  const { server, port } = await start('watch', project, temporary);
  const times: number[] = [];
  for (let save = 1; save <= count; save++) {
    await sleep(BETWEEN_SAVES_MS);
    const began = performance.now();
    project.write(edition(save));
    await replyThatHas(`edition ${save}`, port, server);
    times.push(performance.now() - began);
  }
  return times;
}

export async function measureStart({ rounds }: Settings): Promise<Findings> {
  try {
    const [project, warm] = [makeProject(1), new TemporaryFolder({})];
    const timeStart = async (program: 'bare' | 'run', temporary = warm): Promise<number> => {
      const { server, startMs } = await start(program, project, temporary);
      await server.stop();
      return startMs;
    };
    await timeStart('run');
    const [bare = [], second = []] = await interleaved(rounds * STARTS_PER_ROUND, [
      () => timeStart('bare'),
      () => timeStart('run'),
    ]);
    const [first = []] = await interleaved(rounds, [
      () => timeStart('run', new TemporaryFolder({})),
    ]);
    const saves = await timeSaves(rounds * SAVES_PER_ROUND, warm);
    const ratio = verdict(median(second) / median(bare), '≤', 7);
    const seconds = verdict(median(saves) / 1000, '≤', 1.2);
    const rows = [
      ['A bare server: command to first reply (ms)', withSpread(bare)],
      ['`troupe run`, with empty caches (ms)', withSpread(first)],
      ['`troupe run`, second run (ms)', withSpread(second)],
      ['Second run ÷ a bare server', ratio],
      ['`--watch`: save to new reply, three replicas (s)', seconds],
    ];
    return { markdown: table(['', 'measured'], rows) };
  } finally {
    await closeAll();
  }
}
