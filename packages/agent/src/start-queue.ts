import { deferred } from '@troupe/shared/async/deferred';

/** A start waits for the disk part of the time, so a core has room for two. */
const STARTS_PER_CORE = 2;
/** For a deployment with no start under way, so that a crowd of another's cannot hold it up. */
const FIRST_STARTS_PER_CORE = 4;

/** One replica's place in the queue, and then its turn. */
export interface Turn {
  readonly granted: boolean;
  /** Resolves when the replica may start, or when `end` is called first. */
  ready: Promise<void>;
  /** Gives up the turn, or the place in the queue. Calling it again does nothing. */
  end(): void;
}

interface Line {
  waiting: Set<() => void>;
  starting: number;
}

/**
 * Paces the starts of replicas by the cores. If 500 start at once, none is ready for minutes, and
 * the replicas that serve are starved meanwhile.
 */
export class StartQueue {
  /** By deployment. */
  readonly #lines = new Map<string, Line>();
  #starting = 0;

  constructor(private readonly cores: number) {}

  join(deployment: string): Turn {
    const line = this.#lines.get(deployment) ?? { waiting: new Set(), starting: 0 };
    this.#lines.set(deployment, line);
    const ready = deferred();
    let ended = false;
    const turn = {
      granted: false,
      ready: ready.promise,
      end: (): void => {
        if (ended) return;
        ended = true;
        if (!line.waiting.delete(grant)) this.#count(line, -1);
        if (line.starting + line.waiting.size === 0) this.#lines.delete(deployment);
        ready.resolve();
        this.#grantTurns();
      },
    };
    const grant = (): void => {
      line.waiting.delete(grant);
      this.#count(line, 1);
      turn.granted = true;
      ready.resolve();
    };
    line.waiting.add(grant);
    this.#grantTurns();
    return turn;
  }

  #count(line: Line, change: number): void {
    line.starting += change;
    this.#starting += change;
  }

  /** The deployment with the fewest starts under way goes first. */
  #grantTurns(): void {
    for (;;) {
      const [line] = [...this.#lines.values()]
        .filter(({ waiting }) => waiting.size > 0)
        .sort((a, b) => a.starting - b.starting);
      const perCore = line?.starting === 0 ? FIRST_STARTS_PER_CORE : STARTS_PER_CORE;
      const [grant] = line?.waiting ?? [];
      if (!grant || this.#starting >= perCore * this.cores) return;
      grant();
    }
  }
}
