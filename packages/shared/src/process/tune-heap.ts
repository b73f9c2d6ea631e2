// Replicas get these flags too, after `setup()`. Without them, a replica that calls another serves
// a fifth fewer requests, and one that echoes 588 KiB a third fewer.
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
const LARGE_BODY_BYTES = 128 * 1024;

let keepingHeadroom = false;

/**
 * V8 counts bodies against a limit that it sets in proportion to the heap, and ours is
 * tiny: large bodies would bring a full collection every few requests. From the first such body on,
 * this keeps the limit far enough away for young collections to free them first.
 */
export function tuneHeapForBody(bytes: number): void {
  if (bytes < LARGE_BODY_BYTES || keepingHeadroom) return;
  keepingHeadroom = true;
  let percentSet = 0;
  const adjust = (): void => {
    const old = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'old_space');
    const times = Math.floor(HEADROOM_BYTES / (old?.space_used_size ?? HEADROOM_BYTES));
    // 0 leaves it to V8, which is right once the heap is large by itself.
    const percent = times < 2 ? 0 : 100 * times;
    if (percent !== percentSet) setFlagsFromString(`--heap-growing-percent=${percent}`);
    percentSet = percent;
  };
  setInterval(adjust, CHECK_PERIOD_MS).unref();
  adjust();
}
