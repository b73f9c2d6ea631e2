import { dirname, resolve } from 'node:path';
import { Spare } from '@troupe/agent/spare';
import { messageOf } from '@troupe/shared/errors/thrown';
import { loadTargets, type Target, type TargetFlags } from '../config/load-targets.js';
import type { ServerFlags } from '../flags.js';
import { printBanner } from './banner.js';
import { forgetBytecode } from './forget-bytecode.js';
import { type Prepared, prepareInPlace } from './prepare-release.js';
import { serveInPlace } from './serve-in-place.js';
import { isCode, watchFiles } from './watch-files.js';

export interface RunFlags extends ServerFlags, TargetFlags {
  watch?: boolean;
}

/** Releases on their way, and what ends the process that was started ahead for them. */
interface Loading {
  applications: Promise<Prepared[]>;
  endSpare(): void;
}

export async function runApplication(file: string, flags: RunFlags): Promise<void> {
  const spare = new Spare();
  const load = (now: Target[], stamp?: string): Loading => {
    const applications = prepareInPlace(now, stamp);
    applications.catch(() => {});
    return { applications, endSpare: spare.start(now[0] as Target) };
  };
  const targets = await loadTargets(file, flags);
  // Begun now, so that the module loads and a replica boots while the roles do.
  const first = load(targets);

  const { serveUntilStopped } = await import('../roles/serve-until-stopped.js');
  await serveUntilStopped(flags, async (roles, watch) => {
    const { log } = roles;
    const admin = await roles.startController(false);
    await roles.startAgent({ handOver: false, spare });
    const proxy = await roles.startProxy({ awaitsApplication: true });
    let saves = 0;
    let codeStamp = '';
    let announced = false;

    async function rollOut(loading: Loading, save: number, watched?: Promise<void>): Promise<void> {
      try {
        const [applications] = await Promise.all([loading.applications, watched]);
        if (save !== saves) return;
        await serveInPlace(admin.controller, applications, log);
        if (!announced && admin.controller.leader) printBanner(applications, proxy.url, admin.url);
        announced = true;
      } finally {
        loading.endSpare();
      }
    }
    if (!flags.watch) return watch(rollOut(first, saves));

    const report = (error: unknown): void => {
      const kept = announced ? 'The running replicas go on serving.' : 'Waiting for a change.';
      log.error(`${messageOf(error)}\n${kept}`);
    };
    const watcher = watchFiles((paths, watched) => {
      const { configFile } = targets[0] ?? {};
      const code = paths.filter(
        (path) => path !== configFile && (sources.has(path) || isCode(path, watched)),
      );
      if (code.length === 0 && !paths.includes(configFile ?? '')) return;
      const save = ++saves;
      for (const path of code) forgetBytecode(path);
      // The config file is not code: a change to it restarts only what it must.
      if (code.length > 0) codeStamp = `${save}`;
      log.info('Reloading', { file: code[0] ?? configFile });
      loadTargets(file, flags)
        .then((now) => rollOut(load(now, codeStamp), save, watchSources(now)))
        .catch(report);
    });
    const sources = new Set<string>();

    /** After each save as well, because the save may have added an import. */
    async function watchSources(now: Target[]): Promise<void> {
      const { findExtent } = await import('@troupe/release/project/find-extent');
      const { requirementFiles } = await import('@troupe/release/python/requirements');
      watcher.add(now.map(({ projectFolder }) => projectFolder));
      for (const { projectFolder, module } of now) {
        const {
          folders = [],
          imported = [],
          configs = [],
        } = (await findExtent(projectFolder, module)) ?? {};
        const files = [...imported, ...configs, ...requirementFiles(projectFolder)];
        for (const path of files) sources.add(path);
        watcher.add(folders, files);
      }
    }

    watcher.add([dirname(resolve(file))]);
    roles.onStop(watcher.stop);
    rollOut(first, saves, watchSources(targets)).catch(report);
  });
}
