// Passes many keys through two actor replicas, and shows that their memory does not follow.
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { ROOT, residentBytes, startCluster, type Transport } from '../test/support/index.js';

const CONNECTIONS = 64;
const SAMPLES = 10;
const MEBIBYTE = 1024 * 1024;

export interface KeysSample {
  /** Distinct keys so far, each with one committed change. */
  keys: number;
  seconds: number;
  /** Of each replica. */
  residentMiB: number[];
}

/** Throws if a call fails, a replica is replaced, or an early key has lost its state by the end. */
export async function measureActorKeys(
  transport: Transport = 'embedded',
  keys = 100_000,
): Promise<KeysSample[]> {
  const cluster = await startCluster({ transport, app: join(ROOT, 'bench/apps/counter.ts') });
  const agent = new Agent({ keepAlive: true });
  const url = `${cluster.url}/add`;
  const expectCount = async (key: number, expected: number): Promise<void> => {
    const answer = await post(url, `key-${key}`, agent);
    if (answer !== String(expected)) throw new Error(`Key ${key} gave ${answer}, not ${expected}.`);
  };
  try {
    const replicas = await cluster.settled('Counter', 2);
    const samples: KeysSample[] = [];
    const startedAt = performance.now();
    let next = 0;
    for (let sample = 0; sample <= SAMPLES; sample++) {
      const until = Math.round((keys * sample) / SAMPLES);
      const connection = async (): Promise<void> => {
        while (next < until) await expectCount(next++, 1);
      };
      await Promise.all(Array.from({ length: CONNECTIONS }, connection));
      samples.push({
        keys: until,
        seconds: Math.round((performance.now() - startedAt) / 100) / 10,
        residentMiB: replicas.map(({ pid }) => Math.round(residentBytes(pid as number) / MEBIBYTE)),
      });
    }
    for (let key = 0; key < Math.min(keys, 100); key++) await expectCount(key, 2);
    return samples;
  } finally {
    agent.destroy();
    await cluster.close();
  }
}

function post(url: string, key: string, agent: Agent): Promise<string> {
  return new Promise((resolve, reject) => {
    request(url, { method: 'POST', agent, headers: { 'x-troupe-key': key } }, (response) => {
      response.toArray().then((chunks) => resolve(Buffer.concat(chunks).toString()), reject);
    })
      .on('error', reject)
      .end();
  });
}
