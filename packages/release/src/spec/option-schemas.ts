import * as z from 'zod';
import { findNonJson } from './json-value.js';
import { NAME_PATTERN, NAME_RULE, routePrefixProblem } from './names.js';

// Each `error` here ends a sentence that starts with the key: see problems.ts.

const MAX_REPLICAS = 10_000;
/** Past this, `setTimeout` fires at once. It is nearly 25 days. */
const MAX_DURATION_MS = 2 ** 31 - 1;

export function closedObject<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, { error: 'must be an object of keys and values' });
}

export function wholeNumber(min: number, max?: number, unit = ''): z.ZodInt {
  const range = max === undefined ? `, ${min} or more` : ` from ${min} to ${max}`;
  const schema = z.int({ error: `must be a whole number${unit}${range}` }).min(min);
  return max === undefined ? schema : schema.max(max);
}

export function duration(minMs: number): z.ZodInt {
  return wholeNumber(minMs, MAX_DURATION_MS, ' of milliseconds');
}

export const nameSchema = z.string({ error: NAME_RULE }).regex(NAME_PATTERN);

export const routePrefixSchema = z
  .string({ error: 'must be a path such as /reviews' })
  .superRefine((text, context) => {
    const problem = routePrefixProblem(text);
    if (problem) context.addIssue(problem);
  });

export const jsonSchema = z.unknown().superRefine((value, context) => {
  const found = value === undefined ? undefined : findNonJson(value);
  if (!found) return;
  const message = `must be a JSON value, but is ${found.kind}`;
  context.addIssue({ code: 'custom', path: [...found.path], message });
});

export const argsSchema = z.record(z.string(), jsonSchema, {
  error: 'must be an object of keys and values',
});

export const replicasSchema = wholeNumber(0, MAX_REPLICAS);

export const autoscalingSchema = closedObject({
  minReplicas: replicasSchema.describe('Default 1. At 0, the first request wakes a replica.'),
  maxReplicas: wholeNumber(1, MAX_REPLICAS).describe('The most replicas to run.'),
  targetOngoingRequests: z
    .number({ error: 'must be a number above 0' })
    .positive()
    .describe('Queued and running requests to aim for on each replica. Default: half the cap.'),
  windowMs: duration(1).describe('Demand is averaged over this long. Default 30000.'),
  downscaleDelayMs: duration(0).describe(
    'Demand must stay low for this long before replicas stop. Default 300000.',
  ),
});

export const multiplexSchema = closedObject({
  maxPerReplica: wholeNumber(1).describe('Instances loaded in one replica. Default 3.'),
});

export const actorSchema = closedObject({
  idleTimeoutMs: duration(0).describe('An idle instance is unloaded after this. Default 300000.'),
});

const variableSchema = z
  .string({ error: 'must be the name of a variable, with no "=" in it' })
  .regex(/^[^=\0]+$/);

export const envTextSchema = z.string().regex(/^[^\0]*$/, 'must not hold a NUL character');

const envValueSchema = z.union(
  [
    envTextSchema,
    closedObject({
      fromEnv: z
        .string({ error: 'must be the bare name of a variable, such as API_KEY' })
        .regex(/^[^=\0\s$]+$/)
        .describe("A variable of the agent's environment, or of its --env-file."),
    }),
    closedObject({
      fromFile: z
        .string({ error: 'must be the path of a file' })
        .regex(/^[^\0\n]+$/)
        .describe("A file on the agent's machine. Its last line end is dropped."),
    }),
  ],
  { error: 'must be text, { fromEnv: "NAME" } or { fromFile: "/path" }' },
);

const envSchema = z.record(variableSchema, envValueSchema, {
  error: 'must be an object such as { NAME: "value" }',
});

const resourcesSchema = z
  .record(nameSchema, z.number({ error: 'must be a number, 0 or more' }).min(0), {
    error: 'must be an object such as { gpu: 0.5 }',
  })
  .refine(({ gpu = 0 }) => gpu <= 1 || Number.isInteger(gpu), {
    path: ['gpu'],
    error: 'must be a share of one device, such as 0.5, or a whole number of them',
  });

/** The options that have one form in code, in a config file and in a release. */
export const settingFields = {
  maxOngoingRequests: wholeNumber(1).describe(
    'Calls that one replica runs at once. Default 32, or twice the largest batch if that is more.',
  ),
  maxQueuedRequests: wholeNumber(0).describe(
    'Calls that wait in each proxy or calling replica. Past it, 503. Default 1024.',
  ),
  requestTimeoutMs: duration(1).describe(
    "To the first byte, queueing included; then between a stream's chunks. Default 60000.",
  ),
  idempotent: z
    .union([z.boolean(), z.array(z.string())], {
      error: 'must be true, false or a list of method names',
    })
    .describe('Methods that may run again when a replica is lost mid-call; true for all.'),
  userConfig: jsonSchema.optional().describe('Given to reconfigure(). A change restarts nothing.'),
  env: envSchema.describe(
    "Added to the replica's environment. Give secrets as fromEnv or fromFile.",
  ),
  resources: resourcesSchema.describe("Such as { gpu: 0.5 }, held against an agent's --resources."),
  maxMemoryBytes: wholeNumber(1, undefined, ' of bytes')
    .optional()
    .describe(
      "A replica whose resident memory, with its Python process's, passes this is replaced.",
    ),
  startupTimeoutMs: duration(1).describe('For import, constructor and setup(). Default 600000.'),
  healthCheckPeriodMs: duration(1).describe('Time between health checks. Default 10000.'),
  healthCheckTimeoutMs: duration(1).describe(
    'Time for one health check. Three failures in a row replace the replica. Default 30000.',
  ),
  gracefulShutdownTimeoutMs: duration(0).describe(
    'Time to drain before the kill. By default calls reach their deadlines, and streams get 10 minutes.',
  ),
};

/** Each option by itself. What they mean together is checked after overrides, in conflicts.ts. */
export const optionsSchema = closedObject({
  name: nameSchema,
  replicas: replicasSchema.describe('A fixed count, not together with autoscaling. Default 1.'),
  autoscaling: autoscalingSchema.partial().describe('Lets the count follow demand.'),
  ...settingFields,
  multiplex: multiplexSchema.partial().describe('An instance per key: many models, few replicas.'),
  actor: actorSchema.partial().describe('An instance per key, with durable state.'),
}).partial();
