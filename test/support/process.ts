import { type ChildProcess, spawn } from 'node:child_process';
import { basename, delimiter, join } from 'node:path';
import type { LogRecord } from '@troupe/shared/log/record';
import { track, untrack } from './cleanup.js';
import { eventually, Hopeless, type Patience } from './eventually.js';
import { descendantsOf, type ProcessEntry, processTable } from './process-table.js';
import { ROOT } from './project.js';

const REPORTED_LINES = 25;
const REPORTED_COLUMNS = 600;
/** How long to wait for output after an exit: a descendant may keep the pipes open. */
const LAST_WORDS_MS = 500;

export interface ProcessOptions {
  cwd?: string | undefined;
  env?: Record<string, string | undefined> | undefined;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  /** Both streams, in the order of arrival. */
  output: string;
}

/** A real process with its output captured. It is killed, with its descendants, at clean-up. */
export class TestProcess {
  stdout = '';
  stderr = '';
  output = '';
  /** Each JSON line of its output so far. */
  readonly logs: LogRecord[] = [];
  /** Settles when the process, as last launched, has ended. */
  exited!: Promise<Exit>;
  #child!: ChildProcess;
  #running = false;
  #descendants: ProcessEntry[] = [];

  constructor(
    readonly command: string,
    readonly args: readonly string[],
    readonly options: ProcessOptions = {},
  ) {
    this.launch();
    track(this);
  }

  get pid(): number {
    return this.#child.pid!;
  }

  get running(): boolean {
    return this.#running;
  }

  /** Starts the same command again, once it has ended. Output and logs go on accumulating. */
  launch(): void {
    if (this.#running) throw new Error(`${this} is still running.`);
    const child = spawn(this.command, this.args, {
      cwd: this.options.cwd ?? ROOT,
      env: { ...neutralEnvironment(this.command), ...this.options.env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#child = child;
    this.#running = true;
    this.#capture('stdout');
    this.#capture('stderr');
    this.exited = new Promise((resolve) => {
      const end = (code: number | null, signal: NodeJS.Signals | null) => {
        if (child === this.#child) this.#running = false;
        resolve({ code, signal, stdout: this.stdout, stderr: this.stderr, output: this.output });
      };
      child.once('error', (error) => {
        this.output += `${error.message}. \`npm test\` installs the tools that tests need.\n`;
      });
      child.once('exit', (code, signal) => setTimeout(end, LAST_WORDS_MS, code, signal).unref());
      child.once('close', end);
    });
  }

  /** Signals this process alone. */
  kill(signal: NodeJS.Signals): void {
    this.#noteDescendants();
    this.#child.kill(signal);
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Exit> {
    this.kill(signal);
    return this.exited;
  }

  /** As Ctrl-C does: SIGINT for this process and for the descendants in its process group. */
  interrupt(): Promise<Exit> {
    const own = processTable().find(({ pid }) => pid === this.pid);
    const sameGroup = this.#noteDescendants().filter(({ group }) => group === own?.group);
    signalEach(sameGroup, 'SIGINT');
    return this.stop('SIGINT');
  }

  /** The ids of its living descendants, with those that a signal from `kill` has orphaned. */
  descendants(): number[] {
    return this.#noteDescendants().map(({ pid }) => pid);
  }

  /** Like `eventually`, but gives up at once, with the output, if the process ends. */
  async until<Value>(condition: () => Value | Promise<Value>, patience: Patience = {}) {
    const whileRunning = async () => {
      if (this.#running) return condition();
      throw new Hopeless(`The process ended before ${patience.what ?? condition}`);
    };
    try {
      return await eventually(whileRunning, { what: String(condition), ...patience });
    } catch (error) {
      throw new Error(`${(error as Error).message}\n${this.report()}`);
    }
  }

  async close(): Promise<void> {
    untrack(this);
    this.closeNow();
    await this.exited;
  }

  closeNow(): void {
    this.kill('SIGKILL');
    signalEach(this.#descendants, 'SIGKILL');
  }

  report(): string {
    const lines = this.output.trimEnd().split('\n').slice(-REPORTED_LINES);
    const heading = `--- ${this} (${this.#running ? `pid ${this.pid}` : 'ended'})`;
    return [heading, ...lines.map((line) => line.slice(0, REPORTED_COLUMNS))].join('\n');
  }

  toString(): string {
    return [basename(this.command), ...this.args].join(' ').replaceAll(`${ROOT}/`, '');
  }

  #noteDescendants(): ProcessEntry[] {
    const { exitCode, signalCode, pid } = this.#child;
    const hasChildren = pid !== undefined && exitCode === null && signalCode === null;
    if (!hasChildren && this.#descendants.length === 0) return [];
    const table = processTable();
    const known = [...this.#descendants, ...(hasChildren ? descendantsOf(pid, table) : [])];
    this.#descendants = table.filter((entry) =>
      known.some(({ pid, started }) => pid === entry.pid && started === entry.started),
    );
    return this.#descendants;
  }

  #capture(stream: 'stdout' | 'stderr'): void {
    let unfinished = '';
    this.#child[stream]?.setEncoding('utf8').on('data', (text: string) => {
      this[stream] += text;
      this.output += text;
      const lines = (unfinished + text).split('\n');
      unfinished = lines.pop()!;
      this.logs.push(...lines.flatMap(parseLogRecord));
    });
  }
}

/** Runs a command to its end, whatever its exit code. */
export function execute(
  command: string,
  args: readonly string[],
  options?: ProcessOptions,
): Promise<Exit> {
  return new TestProcess(command, args, options).exited;
}

/** Runs a command that has to succeed, and returns its standard output. */
export async function succeed(
  command: string,
  args: readonly string[],
  options?: ProcessOptions,
): Promise<string> {
  const process = new TestProcess(command, args, options);
  const { code, stdout } = await process.exited;
  if (code !== 0) throw new Error(`Exit code ${code}\n${process.report()}`);
  await process.close();
  return stdout;
}

function signalEach(entries: readonly ProcessEntry[], signal: NodeJS.Signals): void {
  for (const { pid } of entries) {
    try {
      process.kill(pid, signal);
    } catch {
      // It ended by itself meanwhile.
    }
  }
}

/** Without the developer's own Troupe settings, and with the tools that `npm test` installed. */
function neutralEnvironment(command: string): NodeJS.ProcessEnv {
  const isNeutral = ([name]: [string, unknown]) => !/^(TROUPE_|OTEL_|FORCE_COLOR$)/.test(name);
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(isNeutral)),
    // Reading them triples Node.js's start. Only npm goes beyond loopback, and may need them.
    ...(command === process.execPath && { NODE_EXTRA_CA_CERTS: undefined }),
    PATH: [process.env.PATH, '/usr/sbin', join(ROOT, '.tools', 'bin')].join(delimiter),
  };
}

function parseLogRecord(line: string): LogRecord[] {
  try {
    const record = line.startsWith('{') && JSON.parse(line);
    return typeof record.message === 'string' ? [record] : [];
  } catch {
    return [];
  }
}
