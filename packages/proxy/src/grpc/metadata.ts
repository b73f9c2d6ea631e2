// gRPC metadata and HTTP headers, each as the other. Binary metadata is base64 in a header.
import type { Metadata } from '@grpc/grpc-js';

const METADATA_NAME = /^(?!grpc-)[\w.-]+$/;
const METADATA_TEXT = /^[ -~]*$/;

export function asHeaders(metadata: Metadata): Record<string, string> {
  const asText = (value: string | Buffer): string =>
    typeof value === 'string' ? value : value.toString('base64');
  const entries = Object.entries(metadata.toJSON());
  return Object.fromEntries(entries.map(([name, all]) => [name, all.map(asText).join(', ')]));
}

/** Leaves out what gRPC cannot carry, and the names that it keeps for itself. */
export function addHeaders(metadata: Metadata, headers: readonly string[]): void {
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    const value = headers[at + 1] as string;
    if (!METADATA_NAME.test(name) || !METADATA_TEXT.test(value)) continue;
    metadata.add(name, name.endsWith('-bin') ? Buffer.from(value, 'base64') : value);
  }
}
