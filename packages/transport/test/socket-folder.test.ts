import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../../test/support/eventually.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { dial, echo, echoes, logged, open } from './links.js';

async function listening() {
  const folder = new TemporaryFolder().path('sockets');
  const transport = await open({ kind: 'local', folder });
  await transport.listen('echo', echo);
  return { folder, transport };
}

describe('the socket folder', () => {
  for (const [what, name] of [
    ['it', '.'],
    ['one socket', 'echo'],
  ] as const) {
    it(`is mended when ${what} is removed, and open links go on`, async () => {
      const { folder, transport } = await listening();
      const { link, seen } = dial(transport, 'echo');
      await eventually(() => seen.opened);
      rmSync(join(folder, name), { recursive: true });
      await echoes(transport);
      assert.equal(statSync(folder).mode & 0o777, 0o700);
      assert.match(logged.join(), /was removed/);
      link.send('still here');
      await eventually(() => seen.messages[0] === 'still here');
    });
  }

  const impostors: Record<string, (folder: string) => void> = {
    'a folder that others can enter'(folder) {
      mkdirSync(folder);
      chmodSync(folder, 0o777);
      renameSync(`${folder}.old/echo`, `${folder}/echo`);
    },
    'a link': (folder) => symlinkSync(`${folder}.old`, folder),
  };
  for (const [what, make] of Object.entries(impostors)) {
    it(`is not used while ${what} has its name`, async () => {
      const { folder, transport } = await listening();
      renameSync(folder, `${folder}.old`);
      make(folder);
      const { link, seen } = dial(transport, 'echo');
      link.send('a secret');
      await eventually(() => seen.closedAt === 0);
      assert.equal(seen.opened, false);
      await assert.rejects(transport.listen('other', echo), /only this user can enter/);
      assert.match(transport.fault!, /sockets is not a folder that only this user can enter/);

      rmSync(folder, { recursive: true });
      await echoes(transport);
      assert.equal(transport.fault, undefined);
      assert.equal(logged.filter((line) => line.includes('cannot be used')).length, 1);
    });
  }
});
