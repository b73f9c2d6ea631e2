import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { builtFile, installation, PACKAGE_NAME } from '@troupe/shared/process/installation';
import type { Command } from 'commander';
import { withExamples } from '../flags.js';

export function addInit(program: Command): void {
  const command = program
    .command('init')
    .description('make a small working project')
    .argument('[folder]', 'where to make it', '.')
    .option('--python', 'with its model in a Python class')
    .action(init);
  withExamples(command, 'troupe init my-app', 'troupe init my-model --python');
}

function packageJson(folder: string): string {
  const { root } = installation();
  const ours = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const versions = { ...ours.devDependencies, ...ours.dependencies };
  const pick = (...names: string[]): object =>
    Object.fromEntries(names.map((name) => [name, versions[name]]));
  const manifest = {
    name: basename(resolve(folder))
      .toLowerCase()
      .replace(/[^a-z0-9-]+/g, '-'),
    private: true,
    type: 'module',
    scripts: { start: 'troupe run troupe.yaml --watch', test: 'tsx --test app.test.ts' },
    // The copy that is running, which works however it was installed.
    dependencies: { [PACKAGE_NAME]: `file:${root}`, ...pick('zod') },
    devDependencies: pick('@types/node', 'tsx', 'typescript'),
  };
  return `${JSON.stringify(manifest, undefined, 2)}\n`;
}

function init(folder: string, { python = false }: { python?: boolean }): void {
  const template = (path: string): string[] => [
    basename(path),
    readFileSync(builtFile(`assets/template/${path}`), 'utf8'),
  ];
  const code = python ? ['python/app.ts', 'python/model.py'] : ['app.ts'];
  const application = [...code, 'app.test.ts', 'troupe.yaml'].map(template);
  // These may belong to a project that is there already.
  const settings = [
    ['package.json', packageJson(folder)],
    template('tsconfig.json'),
    ...(python ? ['python/pyrightconfig.json', 'python/mypy.ini'].map(template) : []),
    ['.gitignore', `node_modules/\n.troupe/\n${python ? '.venv/\n__pycache__/\n' : ''}`],
  ];
  const exists = ([name = '']: string[]): boolean => existsSync(join(folder, name));
  const [taken] = application.find(exists) ?? [];
  if (taken)
    throw new OperatorError(
      `${join(folder, taken)} exists. Nothing was changed; name another folder.`,
    );

  const files = [...application, ...settings.filter((file) => !exists(file))] as [string, string][];
  try {
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of files) writeFileSync(join(folder, name), text, { flag: 'wx' });
  } catch (error) {
    throw new OperatorError(`Cannot write to ${folder}: ${messageOf(error)}`);
  }
  const steps = [
    ...(folder === '.' ? [] : [`cd ${folder}`]),
    'npm install',
    // In the wrong folder, npx would otherwise fetch whatever the registry has by that name.
    'npx --no-install troupe run troupe.yaml --watch',
  ];
  console.log(`Made ${files.map(([name]) => name).join(', ')}. Next:\n\n  ${steps.join('\n  ')}`);
}
