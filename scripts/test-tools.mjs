// The programs that the tests run besides Node.js.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT } from './root.mjs';
import { unpackDebianPackages } from './unpack-debian-packages.mjs';

const TOOLS_FOLDER = join(ROOT, '.tools');
const BIN = join(TOOLS_FOLDER, 'bin');
// Debian puts nats-server in /usr/sbin, which only root has on PATH.
const PATH = [process.env.PATH, '/usr/sbin', BIN].join(delimiter);

/** `apt` lists the packages that may hold the tool, best first; `file` is its place in them. */
const TOOLS = [
  { name: 'nats-server', apt: ['nats-server'], file: 'usr/sbin/nats-server', brew: 'nats-server' },
  { name: 'redis-server', apt: ['redis-server'], file: 'usr/bin/redis-server', brew: 'redis' },
  { name: 'redis-cli', apt: ['redis-tools'], file: 'usr/bin/redis-cli', brew: 'redis' },
  {
    name: 'promtool',
    apt: ['promtool', 'prometheus'],
    file: 'usr/bin/promtool',
    brew: 'prometheus',
  },
  { name: 'prometheus', apt: ['prometheus'], file: 'usr/bin/prometheus', brew: 'prometheus' },
  { name: 'espeak-ng', apt: ['espeak-ng'], file: 'usr/bin/espeak-ng', brew: 'espeak-ng' },
  {
    name: 'chromium',
    apt: ['chromium'],
    file: 'usr/lib/chromium/chromium',
    brew: 'google-chrome',
    substitutes: [
      'chromium-browser',
      'google-chrome',
      '/Applications/Chromium.app/Contents/MacOS/Chromium',
      '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
    ],
  },
];

/** Returns a PATH on which every tool works, or ends the process with the line to run. */
export function provideTools() {
  for (const { name, substitutes = [] } of missingTools()) {
    const substitute = substitutes.find((command) => works(command));
    if (substitute) writeLauncher(name, substitute);
  }
  if (works('apt-get')) unpack(missingTools());
  const missing = missingTools();
  if (missing.length === 0) return PATH;
  console.error(`The tests need ${namesOf(missing)}. ${installAdvice(missing)}`);
  process.exit(1);
}

function missingTools() {
  return TOOLS.filter(({ name }) => !works(name));
}

function works(command) {
  const options = { env: { ...process.env, PATH }, stdio: 'ignore' };
  return spawnSync(command, ['--version'], options).status === 0;
}

function unpack(tools) {
  if (tools.length === 0) return;
  console.log(`Unpacking ${namesOf(tools)} from the system's package source into .tools/`);
  try {
    const packages = tools.map(({ apt }) => apt);
    const { root, env } = unpackDebianPackages(packages, TOOLS_FOLDER);
    for (const { name, file } of tools) writeLauncher(name, join(root, file), env);
  } catch (error) {
    console.error(error.message);
  }
}

function writeLauncher(name, command, env = {}) {
  const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
  const exports = Object.entries(env).map(([key, value]) => `export ${key}=${quote(value)}`);
  const lines = ['#!/bin/sh', ...exports, `exec ${quote(command)} "$@"`, ''];
  mkdirSync(BIN, { recursive: true });
  writeFileSync(join(BIN, name), lines.join('\n'), { mode: 0o755 });
}

function installAdvice(tools) {
  const run = (line) => `Run this, then npm test again:\n\n  ${line}\n`;
  if (process.platform === 'darwin') {
    return run(`brew install ${tools.map(({ brew }) => brew).join(' ')}`);
  }
  if (!works('apt-get')) return 'Install them with your package manager, so that they are on PATH.';
  const packages = tools.map(({ apt }) => apt.at(-1)).join(' ');
  return run(`sudo apt-get update && sudo apt-get install ${packages}`);
}

function namesOf(tools) {
  return tools.map(({ name }) => name).join(', ');
}
