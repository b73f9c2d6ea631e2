import assert from 'node:assert/strict';
import pMap from 'p-map';
import type { Load } from './wrk.js';

const DIMS = [1, 3, 224, 224];
const PIXELS = 224 * 224;
/** Channel `c` alternates between `c` and `c + 1`, so its mean is exact in float32. */
const IMAGE = Buffer.from(
  Float32Array.from({ length: 3 * PIXELS }, (_, at) => Math.floor(at / PIXELS) + (at % 2)).buffer,
);
const MEANS = [0.5, 1.5, 2.5];

/** Images that the model was not trained on, and what it says of each with no server. */
export interface Predictions {
  images: number[][];
  digits: number[];
}

async function post(url: string, { path, body, headers }: Omit<Load, 'connections'>) {
  const response = await fetch(url + path, { method: 'POST', body, headers });
  const text = await response.text();
  assert.ok(response.ok, `${path} gave ${response.status}: ${text}`);
  return text;
}

/** As tritonclient sends a tensor: the Open Inference Protocol, with binary data. */
export async function openInferenceLoad(url: string): Promise<Load> {
  const parameters = { binary_data_size: IMAGE.length };
  const header = JSON.stringify({
    // Without one, each reply would have an id of its own.
    id: 'bench',
    inputs: [{ name: 'images', datatype: 'FP32', shape: DIMS, parameters }],
  });
  const load = {
    path: '/v2/models/pool/infer',
    connections: 8,
    headers: { 'inference-header-content-length': `${header.length}` },
    body: Buffer.concat([Buffer.from(header), IMAGE]),
  };
  const expected = await post(url, load);
  assert.deepEqual(JSON.parse(expected).outputs[0].data, MEANS);
  return { ...load, expected };
}

export const BARE_TENSOR_LOAD: Load = {
  path: '/pool',
  connections: 8,
  body: IMAGE,
  expected: JSON.stringify(MEANS),
};

/** First sends every image, many at once, so that a reply swapped within a batch would show. */
export async function digitsLoad(url: string, { images, digits }: Predictions): Promise<Load> {
  const load = { path: '/predict', connections: 64 };
  const headers = { 'content-type': 'application/json' };
  const served = await pMap(
    images,
    async (image) => Number(await post(url, { ...load, headers, body: JSON.stringify(image) })),
    { concurrency: load.connections },
  );
  assert.deepEqual(served, digits, `${url} does not predict what the model itself does.`);
  return { ...load, body: JSON.stringify(images[0]), expected: `${digits[0]}` };
}
