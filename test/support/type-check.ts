import { join } from 'node:path';
import { execute } from './process.js';
import { ROOT, type TemporaryFolder } from './project.js';

/** What `tsc` says of a folder's files, under a user's strict settings. Empty when all is well. */
export async function typeCheck(folder: TemporaryFolder, options: object = {}): Promise<string> {
  const compilerOptions = {
    target: 'ES2023',
    module: 'NodeNext',
    strict: true,
    noEmit: true,
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
    ...options,
  };
  folder.write({ 'tsconfig.json': JSON.stringify({ compilerOptions }) });
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const { code, output } = await execute(process.execPath, [tsc, '--pretty', 'false'], {
    cwd: folder.root,
  });
  return code === 0 ? '' : output || `tsc exited with ${code}`;
}
