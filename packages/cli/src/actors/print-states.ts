// The commands that only read: `list`, `export` and `get`.
import { decodeState } from '@troupe/protocol/codec/actor-state';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { plainText } from '@troupe/shared/log/format';
import { formatLine } from './state-line.js';
import { stateToJson } from './state-to-json.js';
import type { StoredActors } from './stored-actors.js';
import { countKeys, inertJson, listedKey, Progress, print } from './terminal.js';

export async function printKeys(actors: StoredActors, asJson: boolean): Promise<void> {
  let count = 0;
  const format = (key: string): string => {
    const isFirst = count++ === 0;
    return asJson ? `${isFirst ? '[' : ','}\n  ${inertJson(key)}` : `${listedKey(key)}\n`;
  };
  for await (const keys of actors.keys()) if (!(await print(keys.map(format).join('')))) return;
  if (asJson) await print(count === 0 ? '[]\n' : '\n]\n');
  else if (count === 0) console.error(`${actors.name} has no stored state.`);
}

export async function printExport(actors: StoredActors): Promise<void> {
  // Lines on the same terminal show the progress themselves.
  const progress = new Progress(!process.stdout.isTTY);
  let count = 0;
  try {
    for await (const keys of actors.keys()) {
      for await (const records of actors.read(keys)) {
        let text = '';
        for (const { key, record } of records) {
          const { line, problem } = await formatLine({ key, record });
          text += `${line}\n`;
          if (problem === undefined) continue;
          const warning = `Warning: the key ${inertJson(key)} is exported as its stored bytes.`;
          progress.say(`${warning} ${plainText(problem)}`);
        }
        if (!(await print(text))) return;
        count += records.length;
        progress.show(() => `Exporting: ${countKeys(count)}`);
      }
    }
    if (process.stderr.isTTY) progress.say(`Exported ${countKeys(count)} from ${actors.name}`);
  } catch (error) {
    const outcome = `The export is incomplete: it stopped after ${countKeys(count)}.`;
    throw new OperatorError(`${messageOf(error)}\n${outcome}`);
  } finally {
    progress.clear();
  }
}

export async function printState(actors: StoredActors, key: string): Promise<void> {
  const record = await actors.recordOf(key);
  try {
    const { state } = await stateToJson(decodeState(record));
    await print(`${inertJson(state, 2)}\n`);
  } catch (error) {
    throw new OperatorError(messageOf(error));
  }
}
