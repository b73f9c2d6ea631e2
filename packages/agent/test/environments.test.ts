import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createLogger } from '@troupe/shared/log/logger';
import { redact } from '@troupe/shared/log/redactor';
import { loadEnvFiles } from '../src/environment/env-files.js';
import { Environments } from '../src/environment/environments.js';

const order = (env, application = 'app'): any => ({ application, spec: { env }, gpus: [] });

describe("a replica's environment", () => {
  let folder: string;
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'troupe-test-'));
  });
  afterEach(() => {
    rmSync(folder, { recursive: true });
    for (const name of Object.keys(process.env)) if (/^T_/.test(name)) delete process.env[name];
  });

  function file(name: string, content: string | Uint8Array): string {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }

  function machine(envFiles: string[] = [], others: any[] = []) {
    const hidden: string[] = [];
    const warnings: string[] = [];
    const hide = (secrets) => void hidden.push(...secrets);
    const log = createLogger('warn', (line) => void warnings.push(JSON.parse(line).message));
    const settings = { name: 'a', hasGpus: false, envFiles, deployed: () => others, hide };
    const environments = new Environments(settings, log);
    return { hidden, warnings, of: (env) => environments.of(order(env)) };
  }

  it("drops a file's last line end and nothing else, however it was saved", async () => {
    for (const [saved, value] of [
      ['key', 'key'],
      ['key\n', 'key'],
      ['\ufeffkey\r\n', 'key'],
      [Buffer.from('\ufeffclé\r\n', 'utf16le'), 'clé'],
      [' one\ntwo \n\n', ' one\ntwo \n'],
      ['', ''],
    ] as const) {
      assert.equal((await machine().of({ KEY: { fromFile: file('key', saved) } })).KEY, value);
    }
  });

  it('names every reference that it cannot resolve, and quotes no value', async () => {
    const error = await machine()
      .of({
        A: { fromEnv: 'T_UNSET' },
        B: { fromEnv: 'constructor' },
        C: { fromFile: join(folder, 'absent') },
        D: { fromFile: folder },
        E: { fromFile: file('large', 'x'.repeat(127 * 1024 + 1)) },
        F: { fromFile: file('binary', 'top-secret\0 and the rest of it') },
      })
      .catch(({ message }) => message);
    const causes = [
      /^env.A has no value on node a. The variable T_UNSET is not set/,
      /^env.B .* constructor is not set/,
      /^env.C .*absent: it does not exist/,
      /^env.D .* not a regular file/,
      /^env.E .* larger than 127 KiB/,
      /^env.F .* NUL character/,
    ];
    for (const [at, cause] of causes.entries()) assert.match(error.split('\n')[at], cause);
    assert.doesNotMatch(error, /top-secret/);
  });

  it('takes the environment over a later env file, and that over an earlier one', async () => {
    Object.assign(process.env, { T_SET: 'own', T_EMPTY: '' });
    const first = file(
      '1',
      'T_A=first\nstray line\nexport T_B= "a # b\nc"\nT_SET=x\nT_EMPTY=filled',
    );
    const second = file('2', Buffer.from('\ufeff# Saved on Windows\r\nT_A=second\r\n', 'utf16le'));
    const { of, warnings } = machine([first, second]);
    await of({});
    const { KEY, T_B, T_SET, T_EMPTY } = await of({ KEY: { fromEnv: 'T_A' } });
    assert.deepEqual([KEY, T_B, T_SET, T_EMPTY], ['second', 'a # b\nc', 'own', 'filled']);
    assert.equal(warnings.length, 1);
    assert.match(warnings[0]!, /^T_SET is set in the environment/);
  });

  it('forgets what an env file held when the process started', async () => {
    const files = [file('env', 'T_ROTATED=old\nT_REVOKED=old')];
    await loadEnvFiles(files);
    file('env', 'T_ROTATED=new\nTROUPE_TOKEN=not-for-replicas');
    const { T_ROTATED, T_REVOKED, TROUPE_TOKEN } = await machine(files).of({});
    assert.deepEqual([T_ROTATED, T_REVOKED, TROUPE_TOKEN], ['new', undefined, undefined]);
  });

  it('masks what deployments on other machines refer to, if this one has it too', async () => {
    process.env.T_OTHER = 'inherited-secret';
    const others = [
      order({ KEY: { fromEnv: 'T_OTHER' } }, 'another-app'),
      order({ KEY: { fromFile: file('key', 'callee-secret') }, GONE: { fromEnv: 'T_UNSET' } }),
    ];
    const { of, hidden } = machine([], others);
    await of({});
    assert.equal(redact('inherited-secret callee-secret', hidden), '[redacted] [redacted]');
  });
});
