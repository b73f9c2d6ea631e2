import { promisify } from 'node:util';
import { constants, deflate, gzip } from 'node:zlib';

const METHODS = { gzip: promisify(gzip), deflate: promisify(deflate) };

type Encoding = keyof typeof METHODS;

/** The encoding that an `Accept-Encoding` header weighs highest, of those that Triton offers. */
export function chooseEncoding(acceptEncoding = ''): Encoding | undefined {
  let chosen: string | undefined;
  let chosenWeight = 0;
  for (const offer of acceptEncoding.toLowerCase().split(',')) {
    const [, name, q = '1'] =
      /^\s*(gzip|deflate|identity)\s*(?:;\s*q=([\d.]+)\s*)?$/.exec(offer) ?? [];
    if (name && Number(q) > chosenWeight) [chosen, chosenWeight] = [name, Number(q)];
  }
  return chosen === 'identity' ? undefined : (chosen as Encoding | undefined);
}

/** Off the event loop, and at the fastest level: higher ones gain little on tensors. */
export function compress(body: Buffer, encoding: Encoding): Promise<Buffer> {
  return METHODS[encoding](body, { level: constants.Z_BEST_SPEED });
}
