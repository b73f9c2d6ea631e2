import type { ActivityPoint } from '@troupe/protocol/control/status';
import type uPlot from 'uplot';
import { formatClock } from '../format.js';

export interface Line {
  label: string;
  field: Exclude<keyof ActivityPoint, 'time'>;
  /** The name of a colour in theme.css. */
  color: string;
}

export interface ChartSpec {
  title: string;
  lines: Line[];
  format(value: number | null | undefined): string;
  /** Shown over a chart that has no values. */
  empty?: string;
}

const MIN_SPAN_SECONDS = 60;
const FONT = '11px Inter, system-ui, sans-serif';

export function plotOptions(
  spec: ChartSpec,
  host: HTMLElement,
  onHover: (index: number | undefined) => void,
): uPlot.Options {
  // A canvas cannot read `light-dark()`, so an element resolves it, anew at each drawing.
  const color = (name: string, opacity?: number) => (): string => {
    host.style.color = `var(--${name})`;
    const resolved = getComputedStyle(host).color;
    return opacity ? resolved.replace(')', `, ${opacity})`) : resolved;
  };
  const axis = { font: FONT, stroke: color('muted'), ticks: { show: false } };
  return {
    width: host.clientWidth,
    height: host.clientHeight,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { size: 6 }, sync: { key: 'activity' } },
    hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? undefined)] },
    scales: {
      x: { range: (_, min, max) => [Math.min(min, max - MIN_SPAN_SECONDS), max] },
      y: { range: (_, __, max) => [0, max > 0 ? max * 1.15 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        incrs: [15, 30, 60, 120, 300, 3600],
        grid: { show: false },
        values: (_, times, __, ___, step) =>
          times.map((time) => formatClock(time * 1000).slice(0, step < 60 ? 8 : 5)),
      },
      {
        ...axis,
        size: 56,
        space: 26,
        grid: { stroke: color('line'), width: 1 },
        values: (_, values) => values.map((value) => (value === 0 ? '0' : spec.format(value))),
      },
    ],
    series: [
      {},
      ...spec.lines.map((line) => ({
        stroke: color(line.color),
        fill: color(line.color, 0.09),
        width: 1.5,
        points: { show: false },
      })),
    ],
  };
}
