type Labels = Record<string, string>;

export interface Sample {
  name: string;
  labels: Labels;
  value: number;
}

const SAMPLE = /^([a-zA-Z_:][\w:]*)(?:\{(.*)\})? (\S+)/gm;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** One scrape in Prometheus's text format. */
export class Metrics {
  readonly samples: Sample[];

  constructor(readonly text: string) {
    this.samples = [...text.matchAll(SAMPLE)].map(([, name, labels = '', value]) => ({
      name: name!,
      labels: Object.fromEntries(
        [...labels.matchAll(LABEL)].map(([, label, quoted]) => [label, JSON.parse(`"${quoted}"`)]),
      ),
      value: Number(value!.replace('Inf', 'Infinity')),
    }));
  }

  /** The count of links to replicas, on each lane that has any. */
  get links(): Record<string, number> {
    const lanes = this.series('troupe_links').filter(({ value }) => value > 0);
    return Object.fromEntries(
      lanes.map(({ labels: { lane = '' } }) => [lane, this.value('troupe_links', { lane })!]),
    );
  }

  /** The series of that full name which have at least these labels. */
  series(name: string, labels: Labels = {}): Sample[] {
    const wanted = Object.entries(labels);
    return this.samples.filter(
      (sample) => sample.name === name && wanted.every(([key, is]) => sample.labels[key] === is),
    );
  }

  /** Their sum, or `undefined` if there is none, so that a mistyped name cannot pass for 0. */
  value(name: string, labels?: Labels): number | undefined {
    const series = this.series(name, labels);
    return series.length > 0 ? series.reduce((sum, { value }) => sum + value, 0) : undefined;
  }
}
