import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, type TemporaryFolder } from './project.js';

/** Made by `npm test`, or by `npm run test:setup` alone. */
const BIN = join(ROOT, '.tools', 'python', 'bin');

/** An interpreter that has numpy, pydantic and scikit-learn. Pass it as `TROUPE_PYTHON`. */
export const PYTHON = join(BIN, 'python');
export const UV = join(BIN, 'uv');

const WRITE_WHEEL = `
import sys, zipfile
name, version = sys.argv[1:]
info = f"{name}-{version}.dist-info"
with zipfile.ZipFile(sys.stdout.buffer, "w") as wheel:
    for path, text in {
        f"{name}.py": f"VERSION = '{version}'",
        f"{info}/METADATA": f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        f"{info}/RECORD": "",
    }.items():
        wheel.writestr(zipfile.ZipInfo(path), text)
`;

/** A wheel in `wheels/`, as a project's files. Its one module has a `VERSION`. */
export function wheel(name: string, version: string): Record<string, Uint8Array> {
  const bytes = execFileSync(PYTHON, ['-ISc', WRITE_WHEEL, name, version]);
  return { [`wheels/${name}-${version}-py3-none-any.whl`]: bytes };
}

/** The environment of a machine that has uv, no `python3` and no network. It uses `folder`. */
export function withOnlyUv(folder: TemporaryFolder): Record<string, string> {
  mkdirSync(folder.path('bin'));
  symlinkSync(UV, folder.path('bin/uv'));
  return {
    PATH: folder.path('bin'),
    UV_CACHE_DIR: folder.path('uv-cache'),
    UV_OFFLINE: '1',
    UV_PYTHON_DOWNLOADS: 'never',
    // In place of the Python that uv would download.
    UV_PYTHON: PYTHON,
  };
}
