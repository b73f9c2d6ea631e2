import { figure } from './figures.js';

export interface Panel {
  title: string;
  bars: { label: string; value: number; ours: boolean }[];
}

const [WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT] = [720, 170, 470, 24];
const STYLE = `text { font: 13px system-ui, sans-serif; fill: #24292f }
.title { font-weight: 600 } .page { fill: #fff } .ours { fill: #2563eb } .peer { fill: #9aa4b2 }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .page { fill: #0d1117 } }`;

/** Horizontal bars, each panel on a scale of its own that starts at zero. */
export function barChart(panels: readonly Panel[]): string {
  const shapes: string[] = [];
  let y = 0;
  for (const { title, bars } of panels) {
    y += ROW_HEIGHT + 8;
    shapes.push(`<text class="title" x="12" y="${y - 8}">${title}</text>`);
    const longest = Math.max(...bars.map(({ value }) => value));
    for (const { label, value, ours } of bars) {
      const width = Math.max(1, Math.round((value / longest) * BAR_WIDTH));
      shapes.push(
        `<text x="${LABEL_WIDTH - 8}" y="${y + 14}" text-anchor="end">${label}</text>`,
        `<rect class="${ours ? 'ours' : 'peer'}" x="${LABEL_WIDTH}" y="${y}" width="${width}" height="18"/>`,
        `<text x="${LABEL_WIDTH + width + 6}" y="${y + 14}">${figure(value)}</text>`,
      );
      y += ROW_HEIGHT;
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + 10}" viewBox="0 0 ${WIDTH} ${y + 10}" role="img">`,
    `<title>Troupe beside its peers</title><style>${STYLE}</style>`,
    '<rect class="page" width="100%" height="100%"/>',
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
