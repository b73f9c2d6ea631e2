export { RemoteError, ServeError } from '@troupe/shared/errors';
export type { AutoscalingOptions, DeploymentOptions } from '@troupe/shared/options';
export type { Tensor, TensorType } from '@troupe/shared/tensor';
export { type ApiOptions, api } from './api.js';
export { type BatchOptions, type BatchTask, batch } from './batch/batch.js';
export { type Context, context } from './context.js';
export { type Application, type Deployment, deployment } from './deployment.js';
export type { Handle, HandleOptions } from './handle.js';
export { io } from './io/io.js';
