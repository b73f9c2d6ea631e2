// `troupe-serve/client`. It runs in browsers too, so nothing that it imports may need Node.js.
export { ServeError } from '@troupe/shared/errors/serve-error';
export type { Client } from './client.js';
export { connect } from './connect.js';
export type { ClientCallOptions, ClientOptions } from './options.js';
