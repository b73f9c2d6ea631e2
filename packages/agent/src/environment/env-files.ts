import { resolve } from 'node:path';
import { readSecretFile } from '@troupe/shared/process/secret-file';

/** The names that `loadEnvFiles` has put in `process.env`, where their values go stale. */
const loaded = new Set<string>();

/** The variables that the files hold now. A later file wins over an earlier one. */
export async function readEnvFiles(files: readonly string[]): Promise<Record<string, string>> {
  if (files.length === 0) return {};
  // Not `util.parseEnv`: on Node.js 20 and 22, a stray line or space spoils the next name or value.
  const { parse } = (await import('dotenv')).default;
  const texts = await Promise.all(files.map((file) => readSecretFile(resolve(file))));
  return Object.assign({}, ...texts.map((text) => parse(text)));
}

/** Adds the files' variables to this process's own, for its settings and for what it starts. */
export async function loadEnvFiles(files: readonly string[]): Promise<void> {
  for (const [name, value] of Object.entries(await readEnvFiles(files))) {
    if (process.env[name] || value === '') continue;
    process.env[name] = value;
    loaded.add(name);
  }
}

/** This process's environment, without what came from files. */
export function ownEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !loaded.has(name)));
}
