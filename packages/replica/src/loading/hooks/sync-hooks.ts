import Module from 'node:module';

interface SyncHooks {
  resolve?: unknown;
  load?: unknown;
}

/**
 * For each major version before 26, the first release whose `registerHooks` loads CommonJS
 * correctly.
 */
const FIRST_SOUND_RELEASE: Record<string, string> = { 22: '22.22.3', 24: '24.11.1', 25: '25.1.0' };
const ALWAYS_SOUND_FROM_MAJOR = 26;

export function hasSoundSyncHooks(nodeVersion: string): boolean {
  const major = Number.parseInt(nodeVersion, 10);
  const first = FIRST_SOUND_RELEASE[major];
  if (!first) return major >= ALWAYS_SOUND_FROM_MAJOR;
  return nodeVersion.localeCompare(first, 'en', { numeric: true }) >= 0;
}

/** `module.registerHooks`. Where it is undefined, use `module.register`, which 26 deprecates. */
export const registerSyncHooks = hasSoundSyncHooks(process.versions.node)
  ? (Module as unknown as { registerHooks(hooks: SyncHooks): void }).registerHooks
  : undefined;
