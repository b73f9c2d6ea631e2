import type { ErrorTemplates } from '../call/error-templates.js';
import type { InputLimits } from '../call/input-stream.js';
import type { TensorType } from '../codec/tensor.js';
import type { JobOptions } from '../jobs/settings.js';
import type { Feature } from './features.js';
import type { DeploymentOptions } from './options.js';

export type ColumnType = 'number' | 'integer' | 'string' | 'boolean';

/**
 * An `api` field's input or output, as plain data for processes that never load user code. A tensor
 * with no `type` and a table with no `columns` are open: they take what the value has.
 */
export type IoShape =
  | { kind: 'json'; jsonSchema?: Record<string, unknown> }
  | { kind: 'tensor'; type?: TensorType; dims?: readonly number[] }
  | { kind: 'table'; columns?: Record<string, ColumnType> }
  | { kind: 'file'; types?: readonly string[]; maxBytes?: number }
  | { kind: 'fields'; fields: Record<string, IoShape> };

export interface ApiManifest {
  name: string;
  description?: string;
  input?: IoShape;
  output?: IoShape;
  /** The handler is a generator function. */
  streams: boolean;
  /** It is a job, and `output` describes its result. Absent otherwise. */
  job?: true;
  /** Its input is an `io.stream()`, and `input` describes one item. Absent otherwise. */
  inputStream?: InputLimits;
}

/** What of a deployment can be reached from outside, when it is the ingress. */
export interface Surface {
  /** Includes `call`, if that is an `api` field. */
  apis: ApiManifest[];
  hasCall: boolean;
  hasFetch: boolean;
  /** Absent unless its `fetch` has a form of its own for errors. */
  fetchErrors?: ErrorTemplates;
  /** Absent and not false, so that a release with none keeps the id that it has always had. */
  hasMiddleware?: true;
}

export interface DeploymentManifest {
  name: string;
  /** As the code gave them: not yet validated, and without defaults. */
  options: DeploymentOptions;
  /** The deployments that it holds handles to. */
  dependencies: string[];
  /** The methods that a handle can call. */
  methods: string[];
  surface: Surface;
  /** `countsRequests` is false where `sizeOf` makes the size something else, such as rows. */
  batches: { method: string; maxSize: number; countsRequests: boolean }[];
  /** Its job fields, with their options as the code gave them. Absent when there are none. */
  jobs?: Record<string, JobOptions>;
  /** What its code needs that an earlier Troupe lacks. Absent when there is nothing. */
  uses?: Feature[];
}

/** What loading an application's module shows. */
export interface Manifest {
  ingress: string;
  deployments: DeploymentManifest[];
}

/** What the process that reads a manifest is asked. `env` holds overrides, by deployment. */
export interface ManifestQuestion {
  projectFolder: string;
  module: string;
  args: object;
  env: Record<string, DeploymentOptions['env']>;
}

export type ManifestAnswer = { manifest: Manifest } | { error: string };
