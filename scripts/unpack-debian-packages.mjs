import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { delimiter, join } from 'node:path';

/**
 * Unpacks packages, with the dependencies that the system lacks, under `folder`. It needs no root
 * and changes nothing outside `folder`, because apt gets package lists and a cache of its own.
 * Each choice is a list of names, of which the first that exists is taken.
 *
 * Returns where the files are, and the environment in which the programs find their own.
 */
export function unpackDebianPackages(choices, folder) {
  const root = join(folder, 'root');
  const scratch = join(folder, 'apt');
  try {
    for (const archive of download(choices, scratch)) run('dpkg-deb', ['--extract', archive, root]);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return { root, env: environmentFor(root) };
}

function download(choices, scratch) {
  const [lists, archives] = [join(scratch, 'lists'), join(scratch, 'archives')];
  for (const path of [lists, archives]) mkdirSync(join(path, 'partial'), { recursive: true });
  const settings = Object.entries({
    'Dir::State::Lists': lists,
    'Dir::Cache': scratch,
    'Debug::NoLocking': true,
    'APT::Sandbox::User': userInfo().username,
  }).map(([name, value]) => `-o${name}=${value}`);

  run('apt-get', [...settings, 'update']);
  const exists = (name) => /Candidate: \d/.test(run('apt-cache', [...settings, 'policy', name]));
  const packages = choices.flatMap((names) => names.find(exists) ?? []);
  const install = ['install', '--yes', '--download-only', '--reinstall', '--no-install-recommends'];
  run('apt-get', [...settings, ...install, ...packages]);
  return readdirSync(archives)
    .filter((name) => name.endsWith('.deb'))
    .map((name) => join(archives, name));
}

function environmentFor(root) {
  const libraries = ['lib', 'usr/lib']
    .map((path) => join(root, path))
    .filter((path) => existsSync(path))
    .flatMap((path) => readdirSync(path).map((name) => join(path, name)))
    .filter((path) => path.includes('-linux-gnu'));
  const env = {
    LD_LIBRARY_PATH: libraries.flatMap((path) => [path, join(path, 'pulseaudio')]).join(delimiter),
  };
  const voices = libraries.find((path) => existsSync(join(path, 'espeak-ng-data')));
  if (voices) env.ESPEAK_DATA_PATH = voices;
  if (existsSync(join(root, 'usr/share/fonts'))) {
    env.FONTCONFIG_FILE = join(root, 'fonts.conf');
    const paths =
      '<dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>';
    writeFileSync(env.FONTCONFIG_FILE, `<fontconfig>${paths}</fontconfig>\n`);
  }
  return env;
}

function run(command, args) {
  const env = { ...process.env, LC_ALL: 'C' };
  return execFileSync(command, args, { env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });
}
