// What a test opens is closed when that test ends. What a `before` hook opens lasts until its owner
// closes it, or else until the run ends.

export interface Resource {
  /** Must be safe to call twice. */
  close(): void | Promise<void>;
  /** The last resort, for when the test run itself is ending. */
  closeNow?(): void;
  /** Shown when a test fails. */
  report?(): string;
}

const open = new Set<Resource>();
let olderThanTest = new Set<Resource>();

export function track<Tracked extends Resource>(resource: Tracked): Tracked {
  open.add(resource);
  return resource;
}

export function untrack(resource: Resource): void {
  open.delete(resource);
}

/** Runs `close` when the current test ends, whether it passes or fails. */
export function defer(close: () => unknown): void {
  track({ close: async () => void (await close()) });
}

/** Closes everything, newest first. Scripts that run outside mocha call it themselves. */
export async function closeAll(keep: ReadonlySet<Resource> = new Set()): Promise<void> {
  for (const resource of [...open].reverse()) {
    if (keep.has(resource)) continue;
    open.delete(resource);
    await resource.close();
  }
}

function closeAllNow(): void {
  for (const resource of [...open].reverse()) resource.closeNow?.();
}

process.once('exit', closeAllNow);
process.once('SIGINT', () => process.exit(130));
process.once('SIGTERM', () => process.exit(143));

if (typeof afterEach === 'function') {
  beforeEach('note what is open', () => {
    olderThanTest = new Set(open);
  });
  afterEach('close what the test opened', async function () {
    if (this.currentTest?.state === 'failed') {
      const reports = [...open].map((resource) => resource.report?.()).filter(Boolean);
      if (reports.length > 0) console.log(reports.join('\n').replace(/^/gm, '      | '));
    }
    await closeAll(olderThanTest);
  });
  after('close what is left', () => closeAll());
}
