import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { Confirmation, type Question } from './confirmation.js';

export interface Change {
  /** Asked before anything is sent. */
  question?: Question;
  /** Gives the words for what was done. */
  send(): Promise<string>;
}

export interface Changes {
  /** Does nothing while another change is being asked about or sent. */
  make(change: Change): void;
  clearOutcome(): void;
  /** The open question, and the outcome of the last change. */
  feedback: VNode;
}

const NO_OUTCOME = { text: '', failed: false };

/** Changes to the cluster, one at a time. */
export function useChanges(): Changes {
  const [asking, setAsking] = useState<Change>();
  const [outcome, setOutcome] = useState(NO_OUTCOME);
  // Not state, which a second click could come too soon to see.
  const busy = useRef(false);

  async function send(change: Change): Promise<void> {
    setOutcome({ text: 'Sending…', failed: false });
    try {
      setOutcome({ text: await change.send(), failed: false });
    } catch (error) {
      setOutcome({ text: (error as Error).message, failed: true });
    }
    busy.current = false;
  }

  function make(change: Change): void {
    if (busy.current) return;
    busy.current = true;
    if (change.question) setAsking(change);
    else void send(change);
  }

  function answer(confirmed: boolean): void {
    setAsking(undefined);
    if (confirmed && asking) void send(asking);
    else busy.current = false;
  }

  const feedback = (
    <div class="feedback">
      <p class={outcome.failed ? 'message bad' : 'muted'} role="status">
        {outcome.text}
      </p>
      {asking?.question && <Confirmation question={asking.question} onAnswer={answer} />}
    </div>
  );
  return { make, clearOutcome: () => setOutcome(NO_OUTCOME), feedback };
}
