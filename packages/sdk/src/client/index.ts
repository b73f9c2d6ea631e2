// `troupe-serve/client`. It runs in browsers too, so nothing that it imports may need Node.js.
export type { Job } from '@troupe/protocol/jobs/job';
export { ServeError } from '@troupe/shared/errors/serve-error';
export type { Client } from './client.js';
export { connect } from './connect.js';
export type { ClientJob } from './follow-job.js';
export type { ClientCallOptions, ClientOptions, ClientSubmitOptions } from './options.js';
