import { dirname, resolve } from 'node:path';
import { messageOf } from '@troupe/shared/errors/thrown';
import { loadTargets, type Target, type TargetFlags } from '../config/load-targets.js';
import type { ServerFlags } from '../flags.js';
import { serveUntilStopped } from '../roles/serve-until-stopped.js';
import { printBanner } from './banner.js';
import { forgetBytecode } from './forget-bytecode.js';
import { prepareInPlace } from './prepare-release.js';
import { serveInPlace } from './serve-in-place.js';
import { isCode, watchFiles } from './watch-files.js';

export interface RunFlags extends ServerFlags, TargetFlags {
  watch?: boolean;
}

export async function runApplication(file: string, flags: RunFlags): Promise<void> {
  const targets = await loadTargets(file, flags);
  // Begun now, so that the module loads while the roles start.
  const first = prepareInPlace(targets);
  first.catch(() => {});

  await serveUntilStopped(flags, async (roles, watch) => {
    const { log } = roles;
    const admin = await roles.startController(false);
    await roles.startAgent({ handOver: false });
    const proxy = await roles.startProxy();
    let saves = 0;
    let codeStamp = '';
    let announced = false;

    async function rollOut(preparing: typeof first): Promise<void> {
      const save = saves;
      const applications = await preparing;
      if (save !== saves) return;
      await serveInPlace(admin.controller, applications, log);
      if (!announced && admin.controller.leader) printBanner(applications, proxy.url, admin.url);
      announced = true;
    }
    if (!flags.watch) return watch(rollOut(first));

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
      saves++;
      for (const path of code) forgetBytecode(path);
      // The config file is not code: a change to it restarts only what it must.
      if (code.length > 0) codeStamp = `${saves}`;
      log.info('Reloading', { file: code[0] ?? configFile });
      const reloading = loadTargets(file, flags).then(watchSources);
      rollOut(reloading.then((now) => prepareInPlace(now, codeStamp))).catch(report);
    });
    const sources = new Set<string>();

    /** After each save as well, because the save may have added an import. */
    async function watchSources(now: Target[]): Promise<Target[]> {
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
      return now;
    }

    watcher.add([dirname(resolve(file))]);
    roles.onStop(watcher.stop);
    rollOut(watchSources(targets).then(() => first)).catch(report);
  });
}
