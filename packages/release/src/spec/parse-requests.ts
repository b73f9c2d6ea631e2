import {
  MAX_MESSAGE_LENGTH,
  type Provenance,
  type Release,
} from '@troupe/protocol/control/application';
import { type CanaryRequest, findPlanProblem, MAX_STEPS } from '@troupe/protocol/control/canary';
import type { ScaleRequest } from '@troupe/protocol/control/status';
import { ServeError } from '@troupe/shared/errors/serve-error';
import * as z from 'zod';
import {
  autoscalingSchema,
  closedObject,
  duration,
  jsonSchema,
  nameSchema,
  replicasSchema,
  wholeNumber,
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

const shareSchema = z.number({ error: 'must be a percentage from 0 to 100' }).min(0).max(100);

const canaryRequestSchema = closedObject({
  release: z.unknown(),
  shares: z
    .array(shareSchema, { error: `must be a list of 1 to ${MAX_STEPS} percentages` })
    .min(1)
    .max(MAX_STEPS),
  auto: closedObject({
    stepMs: duration(0),
    minRequests: wholeNumber(1),
    maxErrorIncrease: z.number({ error: 'must be a number from 0 to 1' }).min(0).max(1),
    maxLatencyRatio: z.number({ error: 'must be a number, 1 or more' }).min(1),
  })
    .partial()
    .optional(),
});

const provenanceSchema = z.object({
  commit: z
    .string({ error: "must be a git commit's hash" })
    .regex(/^[\da-f]{7,64}$/)
    .optional(),
  message: z
    .string({ error: `must have at most ${MAX_MESSAGE_LENGTH} characters` })
    .max(MAX_MESSAGE_LENGTH)
    .optional(),
});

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

export function parseCanaryRequest(json: unknown): CanaryRequest {
  check(canaryRequestSchema, json, 'the canary');
  const request = json as CanaryRequest;
  const problem = findPlanProblem(request);
  if (problem) throw new ServeError(400, problem);
  parseRelease(request.release);
  return request;
}

export function parseShare(text: string): number {
  check(shareSchema, /^\d+(\.\d+)?$/.test(text) ? Number(text) : text, '"to"');
  return Number(text);
}

export function parseProvenance(query: URLSearchParams): Provenance {
  const [commit, message] = [query.get('commit'), query.get('message')];
  const provenance = {
    ...(commit && { commit, dirty: query.get('dirty') === 'true' }),
    ...(message && { message }),
  };
  check(provenanceSchema, provenance, 'the deploy');
  return provenance;
}

export function parseScaleRequest(json: unknown): ScaleRequest {
  check(scaleRequestSchema, json, 'the scale request');
  return json as ScaleRequest;
}

export function parseApplicationName(text: string): string {
  check(nameSchema, text, "an application's name");
  return text;
}
