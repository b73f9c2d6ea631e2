import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** Tells a process from a later one with the same id. */
  started: string;
}

const HAS_PROC = existsSync('/proc/self/stat');

/** Every process that is alive. A zombie is dead. */
export function processTable(): ProcessEntry[] {
  if (!HAS_PROC) return fromPs();
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? fromProc(Number(name)) : []));
}

export function descendantsOf(pid: number, table = processTable()): ProcessEntry[] {
  return table
    .filter((entry) => entry.parent === pid)
    .flatMap((child) => [child, ...descendantsOf(child.pid, table)]);
}

export function isAlive(pid: number): boolean {
  return HAS_PROC ? fromProc(pid).length > 0 : fromPs().some((entry) => entry.pid === pid);
}

/** 0 for a process that is exiting, which has no memory left to report. */
export function residentBytes(pid: number): number {
  const kibibytes = HAS_PROC
    ? /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]
    : execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' });
  return Number(kibibytes ?? 0) * 1024;
}

function fromProc(pid: number): ProcessEntry[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (fields[0] === 'Z') return [];
    return [{ pid, parent: Number(fields[1]), group: Number(fields[2]), started: fields[19]! }];
  } catch {
    return [];
  }
}

function fromPs(): ProcessEntry[] {
  const listing = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,pgid=,state=,lstart='], {
    encoding: 'utf8',
  });
  return [...listing.matchAll(/^\s*(\d+)\s+(\d+)\s+(\d+)\s+[^Z\s]\S*\s+(.*)$/gm)].map((match) => ({
    pid: Number(match[1]),
    parent: Number(match[2]),
    group: Number(match[3]),
    started: match[4]!,
  }));
}
