import { setTimeout as sleep } from 'node:timers/promises';
import { CORE, type ControlPlane } from './control-plane.js';
import { LocalPod } from './local-pod.js';

const NODE = 'local';
const POLL_MS = 300;

/** Stands in for the scheduler and the kubelet: every pod is bound to one node, and run here. */
export class Kubelet {
  /** Every pod so far, by name. */
  readonly pods = new Map<string, LocalPod>();
  /** What a kubelet would have restarted or killed a container for. */
  readonly faults: string[] = [];
  #closed = false;

  constructor(private readonly plane: ControlPlane) {}

  async start(): Promise<void> {
    await this.plane.api('POST', '/api/v1/nodes', { metadata: { name: NODE } });
    this.#watch(this.#follow());
  }

  close(): void {
    this.#closed = true;
  }

  async #follow(): Promise<void> {
    for (; !this.#closed; await sleep(POLL_MS)) {
      for (const pod of (await this.plane.api('GET', `${CORE}/pods`)).items) {
        const { name, deletionTimestamp } = pod.metadata;
        if (!this.pods.has(name)) await this.#admit(pod);
        if (deletionTimestamp) this.pods.get(name)!.stop();
      }
    }
  }

  async #admit(pod: any): Promise<void> {
    const { name } = pod.metadata;
    const binding = { metadata: { name }, target: { name: NODE } };
    await this.plane.api('POST', `${CORE}/pods/${name}/binding`, binding);
    const local = new LocalPod(this.plane, pod);
    this.pods.set(name, local);
    this.#watch(local.run());
  }

  #watch(work: Promise<void>): void {
    work.catch((error) => this.faults.push(error.message));
  }
}
