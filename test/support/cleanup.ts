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

/** A root hook plugin, for `mocha --parallel --require`: each worker runs many files. */
export const mochaHooks = {
  beforeEach(): void {
    olderThanTest = new Set(open);
  },
  async afterEach(this: Mocha.Context): Promise<void> {
    const error = this.currentTest?.err;
    const reports = error ? [...open].flatMap((resource) => resource.report?.() ?? []) : [];
    if (error && reports.length > 0) error.stack += `\n\n${reports.join('\n')}`;
    await closeAll(olderThanTest);
  },
  afterAll: () => closeAll(),
};

// Imported by a test file, as in a plain `mocha <file>`.
if (typeof afterEach === 'function') {
  beforeEach(mochaHooks.beforeEach);
  afterEach(mochaHooks.afterEach);
  after(mochaHooks.afterAll);
}
