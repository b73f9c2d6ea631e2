/** How many of the filter's ripples are kept on each side. More is sharper and slower. */
const LOBES = 6;
const TABLE_STEPS_PER_LOBE = 512;

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));

const LANCZOS = Float32Array.from({ length: LOBES * TABLE_STEPS_PER_LOBE }, (_, step) => {
  const x = step / TABLE_STEPS_PER_LOBE;
  return sinc(x) * sinc(x / LOBES);
});

/** Filters as it goes: picking every nth sample would fold high tones down among the speech. */
export function resample(samples: Float32Array, fromRate: number, toRate: number): Float32Array {
  if (fromRate === toRate) return samples;
  const stride = fromRate / toRate;
  const stretch = Math.max(1, stride);
  const reach = LOBES * stretch;
  const result = new Float32Array(Math.round(samples.length / stride));
  for (let index = 0; index < result.length; index++) {
    const centre = index * stride;
    const last = Math.min(samples.length - 1, Math.floor(centre + reach));
    let sum = 0;
    for (let at = Math.max(0, Math.ceil(centre - reach)); at <= last; at++) {
      const step = Math.round((Math.abs(at - centre) / stretch) * TABLE_STEPS_PER_LOBE);
      sum += (samples[at] ?? 0) * (LANCZOS[step] ?? 0);
    }
    result[index] = sum / stretch;
  }
  return result;
}
