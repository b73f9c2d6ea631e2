import { lazySamples, type Samples } from './samples.js';

/** How many of the filter's ripples are kept on each side. More is sharper and slower. */
const LOBES = 6;
const TABLE_STEPS_PER_LOBE = 512;

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));

const LANCZOS = Float32Array.from({ length: LOBES * TABLE_STEPS_PER_LOBE }, (_, step) => {
  const x = step / TABLE_STEPS_PER_LOBE;
  return sinc(x) * sinc(x / LOBES);
});

/** Filters as it goes: picking every nth sample would fold high tones down among the speech. */
export function resample(samples: Samples, fromRate: number, toRate: number): Samples {
  if (fromRate === toRate) return samples;
  const stride = fromRate / toRate;
  const stretch = Math.max(1, stride);
  const reach = LOBES * stretch;
  const firstFor = (index: number): number => Math.max(0, Math.ceil(index * stride - reach));
  const lastFor = (index: number): number =>
    Math.min(samples.length - 1, Math.floor(index * stride + reach));

  return lazySamples(Math.round(samples.length / stride), (start, end) => {
    const offset = firstFor(start);
    const source = samples.slice(offset, lastFor(end - 1) + 1);
    const result = new Float32Array(end - start);
    for (let index = start; index < end; index++) {
      const centre = index * stride;
      const last = lastFor(index);
      let sum = 0;
      for (let at = firstFor(index); at <= last; at++) {
        const step = Math.round((Math.abs(at - centre) / stretch) * TABLE_STEPS_PER_LOBE);
        sum += (source[at - offset] ?? 0) * (LANCZOS[step] ?? 0);
      }
      result[index - start] = sum / stretch;
    }
    return result;
  });
}
