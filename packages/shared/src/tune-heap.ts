import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/**
 * Requests in flight survive a young collection, from which V8 concludes that they all live long and
 * allocates them in the old generation. Each then keeps its socket's garbage alive until a full
 * collection, which about halves a busy proxy's throughput.
 */
export function tuneHeapForRequests(): void {
  setFlagsFromString('--no-allocation-site-pretenuring');
}

const HEADROOM_BYTES = 96 * 1024 * 1024;
const CHECK_PERIOD_MS = 2000;

/**
 * V8 counts bodies against a limit that it sets in proportion to the heap, and a proxy's heap is
 * tiny: large bodies would bring a full collection every few requests. This keeps the limit far
 * enough away for young collections to free them first. Returns a function that stops it.
 */
export function keepHeadroomForBodies(): () => void {
  let percentSet = 0;
  const adjust = (): void => {
    const old = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'old_space');
    const times = Math.floor(HEADROOM_BYTES / (old?.space_used_size ?? HEADROOM_BYTES));
    // 0 leaves it to V8, which is right once the heap is large by itself.
    const percent = times < 2 ? 0 : 100 * times;
    if (percent !== percentSet) setFlagsFromString(`--heap-growing-percent=${percent}`);
    percentSet = percent;
  };
  const timer = setInterval(adjust, CHECK_PERIOD_MS).unref();
  adjust();
  return () => clearInterval(timer);
}
