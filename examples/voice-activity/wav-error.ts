/** Why a file cannot be read, in words fit for whoever sent it, with the HTTP status to match. */
export class WavError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function damaged(cause: string): WavError {
  return new WavError(400, `The WAV file is damaged: ${cause}. Save or upload it again.`);
}

export function unsupported(what: string): WavError {
  return new WavError(415, `${what}. Convert it, for example with: ffmpeg -i <file> speech.wav`);
}
