import { readFileSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { runInThisContext } from 'node:vm';
import type { Logger } from '@troupe/shared/log/logger';
import { userFrames } from '../loading/describe-error.js';

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** Set only under `--inspect`. With no debugger attached, it does not pause. */
export let postMortem: ((error: Error, instance: unknown, args: unknown[]) => void) | undefined;

export async function openInspector(log: Logger): Promise<void> {
  const inspector = await import('node:inspector');
  inspector.open(0, '127.0.0.1');
  log.info('Inspector listening', { url: inspector.url() });
  postMortem = pauseWhereThrown;
}

/**
 * Pausing on every throw would stop at errors that user code goes on to catch. So this pauses once
 * an error has escaped, in a script whose source map sends the debugger to the line that threw.
 */
function pauseWhereThrown(error: Error, instance: unknown, args: unknown[]): void {
  const script = `(function postMortem(error, args) { debugger; return [this, error, args]; })`;
  const pause = runInThisContext(
    `${script}\n${sourceMapTo(userFrames(error)[0] ?? '')}`,
    'post-mortem',
  );
  pause.call(instance, error, args);
}

function sourceMapTo(frame: string): string {
  const [, place, line] =
    /(?:\(|at (?:async )?)((?:file:\/\/)?\/[^()]+):(\d+):\d+\)?$/.exec(frame) ?? [];
  try {
    const file = place?.startsWith('file:') ? fileURLToPath(place) : (place as string);
    const map = {
      version: 3,
      sources: [pathToFileURL(file).href],
      sourcesContent: [readFileSync(file, 'utf8')],
      mappings: `AA${variableLength((Number(line) - 1) << 1)}A`,
    };
    const encoded = Buffer.from(JSON.stringify(map)).toString('base64');
    return `//# sourceMappingURL=data:application/json;base64,${encoded}`;
  } catch {
    return '';
  }
}

/** A source map's form of a number: five bits a digit, lowest first. Bit 0 is the sign. */
function variableLength(bits: number): string {
  const rest = bits >>> 5;
  return rest === 0 ? BASE64.charAt(bits) : BASE64.charAt((bits & 31) | 32) + variableLength(rest);
}
