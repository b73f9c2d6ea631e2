export type { Tensor, TensorType } from '@troupe/protocol/codec/tensor';
export type { AutoscalingOptions } from '@troupe/protocol/control/options';
export type { Job } from '@troupe/protocol/jobs/job';
export type { JobOptions } from '@troupe/protocol/jobs/settings';
export { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
export { type ApiOptions, api } from './api.js';
export { type BatchOptions, type BatchTask, batch } from './batch/batch.js';
export { context } from './context.js';
export {
  type Application,
  type Deployment,
  type DeploymentOptions,
  deployment,
} from './deployment.js';
export type { Handle, HandleOptions } from './handle.js';
export { io } from './io/io.js';
export { jobs } from './jobs/host.js';
export { type JobFunction, type JobRun, job, type SubmitOptions } from './jobs/job.js';
export type { Middleware } from './middleware.js';
export { type Python, type PythonOptions, python } from './python.js';
export type { Context, Locals } from './scope.js';
