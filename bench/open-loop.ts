import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { SMALL_JSON } from './wrk.js';

/**
 * Sends at a fixed rate whether or not replies come, which wrk cannot. Gives the good replies a
 * second in the second half of the time, when the queue has reached its level.
 */
export async function usefulRate(url: string, perSecond: number, seconds: number): Promise<number> {
  const agent = new Agent({ keepAlive: true });
  const headers = { 'content-type': 'application/json' };
  const began = performance.now();
  const elapsed = (): number => (performance.now() - began) / 1000;
  let good = 0;
  for (let sent = 0; elapsed() < seconds; await sleep(2)) {
    for (; sent < elapsed() * perSecond; sent++) {
      request(url, { method: 'POST', agent, headers }, (response) => {
        response.on('error', () => {}).resume();
        if (response.statusCode === 200 && elapsed() > seconds / 2) good++;
      })
        .on('error', () => {})
        .end(SMALL_JSON);
    }
  }
  const rate = good / (elapsed() - seconds / 2);
  agent.destroy();
  return rate;
}
