import type { ActivityPoint } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { Card } from '../card.js';
import { onThemeChange } from '../theme.js';
import { type ChartSpec, plotOptions } from './plot-options.js';

interface ChartProps {
  spec: ChartSpec;
  points: readonly ActivityPoint[] | undefined;
}

/** The legend gives the newest values as text, or those under the pointer. */
export function Chart({ spec, points }: ChartProps): VNode {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [hovered, setHovered] = useState<number>();

  useLayoutEffect(() => {
    const element = host.current as HTMLElement;
    const created = new uPlot(plotOptions(spec, element, setHovered), undefined, element);
    plot.current = created;
    const resizing = new ResizeObserver(() =>
      created.setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    resizing.observe(element);
    const unmounted = new AbortController();
    onThemeChange(() => created.redraw(), unmounted.signal);
    // A tap would act as a pointer that arrives and never leaves, and so hold the legend still.
    element.addEventListener('touchend', (event) => event.cancelable && event.preventDefault(), {
      signal: unmounted.signal,
    });
    return () => {
      unmounted.abort();
      resizing.disconnect();
      created.destroy();
    };
  }, [spec]);

  useLayoutEffect(() => {
    const known = points ?? [];
    plot.current?.setData([
      known.map(({ time }) => time / 1000),
      ...spec.lines.map(({ field }) => known.map((point) => point[field])),
    ]);
  }, [spec, points]);

  const point = points?.at(hovered ?? -1);
  const isEmpty = points?.every((each) => spec.lines.every(({ field }) => each[field] === null));
  const legend = (
    <dl class="legend">
      {spec.lines.map(({ label, field, color }) => (
        <div key={field}>
          <dt style={{ '--swatch': `var(--${color})` }}>{label}</dt>
          <dd>{spec.format(point?.[field])}</dd>
        </div>
      ))}
    </dl>
  );
  return (
    <Card title={spec.title} kind="chart" aside={legend}>
      <div ref={host} class={isEmpty ? 'plot blank' : 'plot'} aria-hidden="true" />
      {isEmpty && <p class="empty">{spec.empty}</p>}
    </Card>
  );
}
