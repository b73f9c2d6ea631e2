import { api, deployment, io, ServeError } from 'troupe-serve';

// The ids are over 2^53, as database keys often are, and reach the client with every bit.
const COLORS = [
  { id: 9007199254740993n, name: 'red', rgb: [1, 0, 0] },
  { id: 9007199254740995n, name: 'green', rgb: [0, 1, 0] },
  { id: 9007199254740997n, name: 'blue', rgb: [0, 0, 1] },
  { id: 9007199254740999n, name: 'white', rgb: [1, 1, 1] },
  { id: 9007199254741001n, name: 'black', rgb: [0, 0, 0] },
];

function rank(pixel: Float32Array) {
  return COLORS.map(({ id, name, rgb }) => ({
    id,
    name,
    distance: Math.hypot(...rgb.map((level, channel) => level - (pixel[channel] ?? 0))),
  })).sort((one, other) => one.distance - other.distance);
}

class Palette {
  nearest = api(
    {
      description: 'The k named colors nearest to each pixel.',
      input: io.fields({
        pixels: io.tensor({ type: 'float32', dims: [-1, 3] }),
        k: io.tensor({ type: 'int32', dims: [1] }),
      }),
      output: io.fields({
        ids: io.tensor({ type: 'int64', dims: [-1, -1] }),
        names: io.tensor({ type: 'string', dims: [-1, -1] }),
        distances: io.tensor({ type: 'float32', dims: [-1, -1] }),
      }),
    },
    ({ pixels, k }) => {
      const [count = 0] = k.data;
      if (count < 1 || count > COLORS.length) {
        throw new ServeError(422, `k must be from 1 to ${COLORS.length}.`);
      }
      const [rows = 0] = pixels.dims;
      const found = Array.from({ length: rows }, (_, row) =>
        rank(pixels.data.subarray(row * 3, row * 3 + 3)).slice(0, count),
      ).flat();
      const dims = [rows, count];
      return {
        ids: { type: 'int64', dims, data: BigInt64Array.from(found, ({ id }) => id) },
        names: { type: 'string', dims, data: found.map(({ name }) => name) },
        distances: { type: 'float32', dims, data: Float32Array.from(found, (one) => one.distance) },
      };
    },
  );
}

export default deployment(Palette).bind();
