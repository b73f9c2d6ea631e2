import { readFileSync } from 'node:fs';

const SAMPLE_PERIOD_MS = 500;
/** Linux counts CPU time in ticks of 10 ms. Under this many in a sample is 4% of a core or less. */
const BUSY_TICKS = 3;
/** A `setup()` that computes for ever must not hold up other starts for ever. */
const MAX_BUSY_MS = 60_000;
/** Where CPU time cannot be read, as on macOS, a start is taken to compute for this long. */
const ASSUMED_BUSY_MS = 3000;

/**
 * Calls back once a starting process leaves the CPU to others, because it waits for a download or
 * for another deployment. Returns a function that stops the watch.
 */
export function whenOffCpu(pid: number, callBack: () => void): () => void {
  let watchedMs = 0;
  let lastTicks = 0;
  const timer = setInterval(() => {
    watchedMs += SAMPLE_PERIOD_MS;
    const use = withChildren(pid);
    const isBusy = use
      ? (use.runnable || use.ticks - lastTicks >= BUSY_TICKS) && watchedMs < MAX_BUSY_MS
      : watchedMs < ASSUMED_BUSY_MS;
    lastTicks = use?.ticks ?? 0;
    if (isBusy) return;
    clearInterval(timer);
    callBack();
  }, SAMPLE_PERIOD_MS);
  return () => clearInterval(timer);
}

interface CpuUse {
  runnable: boolean;
  ticks: number;
}

/** A replica sits idle while its Python process imports a library. */
function withChildren(pid: number): CpuUse | undefined {
  const uses = [pid, ...childrenOf(pid)].flatMap((each) => readCpuUse(each) ?? []);
  if (uses.length === 0) return undefined;
  const ticks = uses.reduce((sum, use) => sum + use.ticks, 0);
  return { runnable: uses.some(({ runnable }) => runnable), ticks };
}

function childrenOf(pid: number): number[] {
  try {
    return (readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').match(/\d+/g) ?? []).map(
      Number,
    );
  } catch {
    return [];
  }
}

/** `runnable` tells a process that is starved of the CPU from one that has no use for it. */
function readCpuUse(pid: number): CpuUse | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    // The fields of proc_pid_stat(5), from the third on. The second, a name, may hold spaces.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [userTicks, systemTicks] = [Number(fields[11]), Number(fields[12])];
    return { runnable: fields[0] === 'R', ticks: userTicks + systemTicks };
  } catch {
    return undefined;
  }
}
