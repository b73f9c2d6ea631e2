import type { ComponentChildren, VNode } from 'preact';

interface CardProps {
  title: string;
  /** Stands at the far end of the title's row. */
  aside?: ComponentChildren;
  kind: string;
  children: ComponentChildren;
}

export function Card({ title, aside, kind, children }: CardProps): VNode {
  return (
    <section class={`card ${kind}`} aria-label={title}>
      <header>
        <h2 title={title}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}
