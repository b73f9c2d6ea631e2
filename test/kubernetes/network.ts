// An address for each pod, so that all can listen on the ports that the chart gives them.
import assert from 'node:assert/strict';
import { readlinkSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { succeed, TestProcess } from '../support/index.js';

const SUBNET = '10.77.0';
/** Where pods reach the test's own servers. */
export const HOST_ADDRESS = `${SUBNET}.1`;
let lastAddress = 1;

const ip = (line: string) => succeed('ip', line.split(' '));
const networkOf = (pid: number) => readlinkSync(`/proc/${pid}/ns/net`);

export async function openNetwork(): Promise<void> {
  const advice = 'Run this as `npm run test:kubernetes`, which gives it an empty network.';
  assert.deepEqual(Object.keys(networkInterfaces()), [], advice);
  await ip('link set lo up');
  // Without an address of its own, a bridge takes that of a pod, and changes it as pods leave.
  await ip('link add name pods address 02:00:00:00:00:01 type bridge');
  await ip(`address add ${HOST_ADDRESS}/24 dev pods`);
  await ip('link set pods up');
}

/** A network namespace, which lasts as long as an idle process. */
export class Sandbox {
  readonly address = `${SUBNET}.${++lastAddress}`;
  readonly #pause = new TestProcess('unshare', ['--net', 'sleep', 'infinity']);

  async connect(): Promise<void> {
    const { pid } = this.#pause;
    await this.#pause.until(() => networkOf(pid) !== networkOf(process.pid));
    await ip(`link add name pod${pid} master pods up type veth peer name eth0 netns ${pid}`);
    const up = `ip link set lo up && ip address add ${this.address}/24 dev eth0 && ip link set eth0 up`;
    await succeed('nsenter', this.enter(['sh', '-c', up]));
  }

  /** The arguments with which `nsenter` runs a command in here. */
  enter(command: readonly string[]): string[] {
    return ['--target', String(this.#pause.pid), '--net', ...command];
  }

  close(): Promise<void> {
    return this.#pause.close();
  }
}
