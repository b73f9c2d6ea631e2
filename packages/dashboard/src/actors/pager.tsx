import type { VNode } from 'preact';

interface PagerProps {
  /** What is being paged, such as `keys`. */
  of: string;
  summary: string;
  /** Absent where there is no such page. */
  onPrevious: (() => void) | undefined;
  onNext: (() => void) | undefined;
}

/** The buttons are never truly disabled, which would take the focus from the one just pressed. */
export function Pager({ of, summary, onPrevious, onNext }: PagerProps): VNode {
  return (
    <div class="row">
      <span class="muted" role="status">
        {summary}
      </span>
      <button
        type="button"
        class="end"
        aria-label={`Previous ${of}`}
        aria-disabled={!onPrevious}
        onClick={onPrevious}
      >
        ‹
      </button>
      <button type="button" aria-label={`Next ${of}`} aria-disabled={!onNext} onClick={onNext}>
        ›
      </button>
    </div>
  );
}
