/** What an operator can set about how much one client may ask of a proxy. */
export interface ClientLimits {
  maxBodyBytes: number;
  /** How long a client may take none of a reply's bytes. */
  sendTimeoutMs: number;
  /** How long an upload may go without advancing. */
  receiveTimeoutMs: number;
}

/** On each port. Open gRPC calls and pipelined HTTP requests each have the same bound. */
export const MAX_CONNECTIONS = 16_384;
/** For a whole upload, however steadily it comes, unless a handler takes it as a stream. */
export const MAX_UPLOAD_MS = 300_000;
