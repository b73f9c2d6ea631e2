/** Reads the sample at a byte offset, as a number from -1 to 1. */
export type SampleReader = (data: DataView, at: number, littleEndian: boolean) => number;

const INTEGER = 1;
const FLOAT = 3;
const A_LAW = 6;
const MU_LAW = 7;

/** By format tag and bytes per sample. Fewer bits, such as 20 in 3 bytes, fill the high end. */
const READERS: Record<number, Record<number, SampleReader>> = {
  [INTEGER]: {
    1: (data, at) => (data.getUint8(at) - 128) / 2 ** 7,
    2: (data, at, little) => data.getInt16(at, little) / 2 ** 15,
    3: (data, at, little) => {
      const high = data.getInt8(little ? at + 2 : at);
      return (high * 2 ** 16 + data.getUint16(little ? at : at + 1, little)) / 2 ** 23;
    },
    4: (data, at, little) => data.getInt32(at, little) / 2 ** 31,
  },
  [FLOAT]: {
    4: (data, at, little) => data.getFloat32(at, little),
    8: (data, at, little) => data.getFloat64(at, little),
  },
  [A_LAW]: { 1: (data, at) => expandALaw(data.getUint8(at)) / 2 ** 15 },
  [MU_LAW]: { 1: (data, at) => expandMuLaw(data.getUint8(at)) / 2 ** 15 },
};

export function sampleReader(formatTag: number, sampleBytes: number): SampleReader | undefined {
  return READERS[formatTag]?.[sampleBytes];
}

// Telephone recordings (G.711) pack a sample as a sign, 3 bits of exponent and 4 of fraction.

function expandALaw(byte: number): number {
  const bits = byte ^ 0x55;
  const exponent = (bits >> 4) & 7;
  const fraction = (bits & 15) * 16 + 8;
  const size = exponent === 0 ? fraction : (fraction + 256) << (exponent - 1);
  return bits & 0x80 ? size : -size;
}

function expandMuLaw(byte: number): number {
  const bits = byte ^ 0xff;
  const size = (((bits & 15) * 8 + 132) << ((bits >> 4) & 7)) - 132;
  return bits & 0x80 ? -size : size;
}
