import assert from 'node:assert/strict';
import { chmodSync, mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, execute, TemporaryFolder, TestProcess } from '../support/index.js';
import { CORE, type ControlPlane } from './control-plane.js';
import { Sandbox } from './network.js';

/** A pod's one container as a local process, with its own arguments, variables, probes and hooks. */
export class LocalPod {
  readonly name: string;
  readonly folder = new TemporaryFolder({
    'bin/troupe': `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`,
  });
  process!: TestProcess;
  readonly #sandbox = new Sandbox();
  readonly #container: any;
  readonly #env: Record<string, string> = { PATH: `${this.folder.path('bin')}:/usr/bin:/bin` };
  readonly #told = new AbortController();

  constructor(
    private readonly plane: ControlPlane,
    private readonly pod: any,
  ) {
    this.name = pod.metadata.name;
    this.#container = pod.spec.containers[0];
  }

  /** Ends when the pod has been stopped and deleted. Throws for what a kubelet would kill it for. */
  async run(): Promise<void> {
    await this.#start();
    await this.#report(false);
    const { startupProbe, livenessProbe, readinessProbe } = this.#container;
    for await (const passed of this.#results(startupProbe)) {
      assert.ok(passed, `${this.name} failed its startup probe`);
      break;
    }
    await Promise.all([this.#watchLiveness(livenessProbe), this.#watchReadiness(readinessProbe)]);
    await this.#terminate();
    await this.plane.api('DELETE', `${CORE}/pods/${this.name}`, { gracePeriodSeconds: 0 });
    await this.#sandbox.close();
  }

  stop(): void {
    this.#told.abort();
  }

  async #start(): Promise<void> {
    await this.#sandbox.connect();
    chmodSync(this.folder.path('bin/troupe'), 0o755);
    for (const { mountPath } of this.#container.volumeMounts) {
      mkdirSync(this.folder.path(mountPath), { recursive: true });
      // As an emptyDir is.
      chmodSync(this.folder.path(mountPath), 0o777);
    }
    for (const { secretRef } of this.#container.envFrom ?? []) {
      Object.assign(this.#env, await this.#secret(secretRef.name));
    }
    for (const variable of this.#container.env) {
      this.#env[variable.name] = await this.#valueOf(variable);
    }
    const command = this.#inside(this.#container.args);
    this.process = new TestProcess('nsenter', command, { cwd: this.folder.root });
  }

  async #valueOf({ value = '', valueFrom }: any): Promise<string> {
    const { secretKeyRef: secret, fieldRef: field } = valueFrom ?? {};
    if (secret) return (await this.#secret(secret.name))[secret.key]!;
    const fields = { 'metadata.name': this.name, 'status.podIP': this.#sandbox.address };
    if (field) return fields[field.fieldPath];
    const mounts = this.#container.volumeMounts;
    const isMounted = mounts.some(({ mountPath }) => value.startsWith(mountPath));
    return isMounted ? this.folder.path(value) : value;
  }

  async #secret(name: string): Promise<Record<string, string>> {
    const { data } = await this.plane.api('GET', `${CORE}/secrets/${name}`);
    return Object.fromEntries(Object.keys(data).map((key) => [key, atob(data[key])]));
  }

  #inside(command: readonly string[]): string[] {
    const variables = Object.entries(this.#env).map((entry) => entry.join('='));
    return this.#sandbox.enter(['env', '-i', ...variables, ...command]);
  }

  async #passes({ httpGet, exec, timeoutSeconds }: any): Promise<boolean> {
    if (exec) return (await execute('nsenter', this.#inside(exec.command))).code === 0;
    const { containerPort } = this.#container.ports.find(({ name }) => name === httpGet.port);
    const url = `http://${this.#sandbox.address}:${containerPort}${httpGet.path}`;
    const signal = AbortSignal.timeout(timeoutSeconds * 1000);
    return fetch(url, { signal, headers: { connection: 'close' } }).then(
      ({ ok }) => ok,
      () => false,
    );
  }

  /** Each success, and each failure past the threshold, until the pod is told to stop. */
  async *#results(probe: any): AsyncGenerator<boolean> {
    const { signal } = this.#told;
    for (let failures = 0; !signal.aborted; ) {
      assert.ok(this.process.running, `${this.name} exited by itself\n${this.process.output}`);
      failures = (await this.#passes(probe)) ? 0 : failures + 1;
      if (failures === 0 || failures >= probe.failureThreshold) yield failures === 0;
      await sleep(probe.periodSeconds * 1000, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  async #watchLiveness(probe: any): Promise<void> {
    for await (const passed of this.#results(probe)) {
      assert.ok(passed, `${this.name} failed its liveness probe`);
    }
  }

  async #watchReadiness(probe: any): Promise<void> {
    let ready = false;
    for await (const passed of this.#results(probe)) {
      if (passed !== ready) await this.#report(passed);
      ready = passed;
    }
  }

  async #report(ready: boolean): Promise<void> {
    const lastTransitionTime = new Date().toISOString();
    const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime }];
    const status = { phase: 'Running', podIP: this.#sandbox.address, conditions };
    await this.plane.api('PATCH', `${CORE}/pods/${this.name}/status`, { status });
  }

  async #terminate(): Promise<void> {
    const graceMs = this.pod.spec.terminationGracePeriodSeconds * 1000;
    const kill = setTimeout(() => this.process.kill('SIGKILL'), graceMs).unref();
    const { preStop } = this.#container.lifecycle ?? {};
    if (preStop) assert.ok(await this.#passes(preStop), `${this.name} failed its preStop hook`);
    const { code, signal, output } = await this.process.stop();
    clearTimeout(kill);
    assert.equal(code, 0, `${this.name} ended with ${code ?? signal}\n${output}`);
  }
}
