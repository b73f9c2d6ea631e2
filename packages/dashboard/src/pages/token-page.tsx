import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface TokenPageProps {
  refused: boolean;
  onToken(token: string): void;
}

export function TokenPage({ refused, onToken }: TokenPageProps): VNode {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);

  function submit(event: Event): void {
    event.preventDefault();
    onToken(input.current?.value.trim() ?? '');
  }

  return (
    <main class="alone">
      <form class="notice" onSubmit={submit}>
        <img src="icon.svg" alt="" width={36} height={36} />
        <h1>This cluster needs its token</h1>
        <p>
          It is the controller’s <code>--token</code>, or else what <code>troupe token</code> prints
          on the controller’s machine. It is kept until you close this tab.
        </p>
        <div class="row">
          <input ref={input} type="password" aria-label="Admin token" autocomplete="off" required />
          <button type="submit" class="primary">
            Open
          </button>
        </div>
        {refused && (
          <p class="message bad" role="alert">
            The controller refused that token.
          </p>
        )}
      </form>
    </main>
  );
}
