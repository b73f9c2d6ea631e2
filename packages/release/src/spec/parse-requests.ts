import type { Release } from '@troupe/protocol/control/application';
import type { ScaleRequest } from '@troupe/protocol/control/status';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { z } from 'zod';
import {
  autoscalingSchema,
  closedObject,
  jsonSchema,
  nameSchema,
  replicasSchema,
} from './option-schemas.js';
import { findProblems } from './problems.js';
import { releaseSchema } from './release-schema.js';

const MAX_PROBLEMS_SHOWN = 5;

const scaleRequestSchema = closedObject({
  replicas: replicasSchema,
  minReplicas: autoscalingSchema.shape.minReplicas,
  maxReplicas: autoscalingSchema.shape.maxReplicas,
})
  .partial()
  .refine(
    ({ replicas, minReplicas, maxReplicas }) =>
      (replicas === undefined) !== ((minReplicas ?? maxReplicas) === undefined),
    'must give either a count ("replicas") or bounds ("minReplicas", "maxReplicas")',
  );

function check(schema: z.ZodType, value: unknown, name: string): void {
  const problems = findProblems(schema, value, () => ({ name, steps: 0 }));
  if (problems.length === 0) return;
  const sentences = problems
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(({ message }) => message.charAt(0).toUpperCase() + message.slice(1));
  throw new ServeError(400, sentences.join(' '));
}

export function parseRelease(json: unknown): Release {
  // Bounds the depth first, since the release's schema recurses.
  check(jsonSchema, json, 'the release');
  check(releaseSchema, json, 'the release');
  return json as Release;
}

export function parseScaleRequest(json: unknown): ScaleRequest {
  check(scaleRequestSchema, json, 'the scale request');
  return json as ScaleRequest;
}

export function parseApplicationName(text: string): string {
  check(nameSchema, text, "an application's name");
  return text;
}
