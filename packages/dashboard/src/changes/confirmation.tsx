import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

export interface Question {
  title: string;
  consequence: string;
  /** On the button that says yes. */
  verb: string;
}

interface ConfirmationProps {
  question: Question;
  onAnswer(confirmed: boolean): void;
}

/** Cancel comes first and so has the focus: an Enter too many changes nothing. */
export function Confirmation({ question, onAnswer }: ConfirmationProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // The second half of the double click that opened this may land on either button.
  const answering = (value: string) => (click: MouseEvent) => {
    if (click.detail <= 1) dialog.current?.close(value);
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby="question"
      aria-describedby="consequence"
      onClose={({ currentTarget }) => onAnswer(currentTarget.returnValue === 'yes')}
    >
      <h2 id="question">{question.title}</h2>
      <p id="consequence">{question.consequence}</p>
      <div class="row">
        <button type="button" class="end" onClick={answering('no')}>
          Cancel
        </button>
        <button type="button" class="primary" onClick={answering('yes')}>
          {question.verb}
        </button>
      </div>
    </dialog>
  );
}
