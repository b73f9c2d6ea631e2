import { decompress } from '@troupe/shared/bytes/decompress';
import type { Holder } from '@troupe/shared/bytes/memory-pool';
import { type Admission, ended } from './admission.js';

/**
 * Decompresses a body that the proxy itself has to read. It takes its turn in the pool for
 * decompressing, and counts as the request's body from its first byte on.
 */
export async function inflate(
  admission: Admission,
  body: Uint8Array,
  encoding: string,
): Promise<Uint8Array> {
  if (admission.closed) throw ended();
  const controller = new AbortController();
  const releases: (() => void)[] = [];
  const holder: Holder = {
    signal: controller.signal,
    onEnd: (release) => releases.push(release),
    grew(bytes) {
      const refusal = admission.hold(bytes, 0);
      if (refusal) throw refusal;
    },
  };
  admission.onClosed = () => controller.abort(ended());
  try {
    const { maxBodyBytes } = admission.gateway.limits;
    const inflated = await decompress(body, encoding, maxBodyBytes, holder);
    admission.holdInstead(inflated);
    return inflated;
  } finally {
    admission.onClosed = undefined;
    for (const release of releases) release();
  }
}
