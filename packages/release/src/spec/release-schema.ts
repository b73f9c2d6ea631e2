import { isAbsolute } from 'node:path';
import { FEATURES } from '@troupe/protocol/control/features';
import { MAX_JOB_NAME_LENGTH } from '@troupe/protocol/jobs/settings';
import * as z from 'zod';
import { BLOB_HASH_PATTERN, isInsidePath } from '../snapshot/file-list.js';
import { findConflicts } from './conflicts.js';
import {
  actorSchema,
  argsSchema,
  autoscalingSchema,
  closedObject,
  multiplexSchema,
  nameSchema,
  replicasSchema,
  routePrefixSchema,
  settingFields,
} from './option-schemas.js';

const idSchema = z.string({ error: 'must be 12 hexadecimal digits' }).regex(/^[\da-f]{12}$/);

const sourceSchema = z.discriminatedUnion('kind', [
  closedObject({
    kind: z.literal('folder'),
    path: z.string().refine(isAbsolute, 'must be an absolute path'),
    stamp: z.string(),
  }),
  closedObject({
    kind: z.literal('snapshot'),
    hash: z.string({ error: 'must be a SHA-256 hash' }).regex(BLOB_HASH_PATTERN),
    origin: z.string(),
  }),
]);

const shapeSchema: z.ZodType = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('json'), jsonSchema: argsSchema.optional() }),
  z.object({
    kind: z.literal('tensor'),
    type: z.string().optional(),
    dims: z.array(z.int()).optional(),
  }),
  z.object({ kind: z.literal('table'), columns: z.record(z.string(), z.string()).optional() }),
  z.object({ kind: z.literal('file'), types: z.array(z.string()).optional() }),
  z.object({
    kind: z.literal('fields'),
    fields: z.record(
      z.string(),
      z.lazy(() => shapeSchema),
    ),
  }),
]);

const surfaceSchema = z.object({
  apis: z.array(
    z.object({
      name: z.string(),
      description: z.string().optional(),
      input: shapeSchema.optional(),
      output: shapeSchema.optional(),
      streams: z.boolean(),
      job: z.literal(true).optional(),
      inputStream: z
        .object({ maxItemBytes: z.int().min(1), maxBytes: z.int().min(1).optional() })
        .optional(),
    }),
  ),
  hasCall: z.boolean(),
  hasFetch: z.boolean(),
  fetchErrors: z
    .object({
      body: z.string(),
      kinds: z.record(z.string(), z.string()),
      lastEvents: z.record(z.string(), z.string()),
    })
    .optional(),
});

const featureSchema = z
  .string()
  .refine(
    (name) => Object.hasOwn(FEATURES, name),
    "is a feature that the controller's Troupe does not have. Upgrade it",
  );

const jobSchema = closedObject({
  retries: z.int().min(0),
  backoffMs: z.int().min(0),
  timeoutMs: z.int().min(1),
  maxConcurrent: z.int().min(1),
  maxQueued: z.int().min(1),
  keepMs: z.int().min(0),
});

const deploymentSchema = closedObject({
  name: nameSchema,
  revision: idSchema,
  dependencies: z.array(nameSchema),
  depth: z.int().min(0),
  count: z.union([replicasSchema, autoscalingSchema], {
    error: 'must be a number of replicas or complete autoscaling settings',
  }),
  ...settingFields,
  multiplex: multiplexSchema.optional(),
  actor: actorSchema.optional(),
  jobs: z.record(z.string().max(MAX_JOB_NAME_LENGTH), jobSchema).optional(),
  uses: z.array(featureSchema).min(1).optional(),
}).superRefine(({ name, count, actor, multiplex, idempotent }, context) => {
  const autoscaling = typeof count === 'number' ? undefined : count;
  for (const { message } of findConflicts(name, { autoscaling, actor, multiplex, idempotent })) {
    context.addIssue(`is not valid: ${message.slice(0, -1)}`);
  }
});

/** A release as the admin API takes it. What passes cannot trip the controller or a proxy. */
export const releaseSchema = closedObject({
  id: idSchema,
  routePrefix: routePrefixSchema.regex(/^\/$|^(\/[^/]+)+$/, 'must be "/" or of the form "/a/b"'),
  build: closedObject({
    id: idSchema,
    source: sourceSchema,
    module: z.string().refine(isInsidePath, "must be a path inside the release's folder"),
    args: argsSchema,
  }),
  ingress: nameSchema,
  surface: surfaceSchema,
  deployments: z.array(deploymentSchema),
}).superRefine(({ ingress, deployments }, context) => {
  const names = new Set(deployments.map(({ name }) => name));
  if (names.size < deployments.length) context.addIssue('has two deployments of one name');
  for (const name of [ingress, ...deployments.flatMap(({ dependencies }) => dependencies)]) {
    if (!names.has(name))
      context.addIssue(`refers to a deployment "${name}" that it does not have`);
  }
});
