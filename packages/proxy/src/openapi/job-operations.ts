// A job field's four operations. The three that follow a job are the `links` of its submission.
import { MAX_KEY_BYTES } from '@troupe/protocol/call/query';
import { JOB_STATUSES } from '@troupe/protocol/jobs/job';
import type { JsonSchema } from './components.js';
import type { Content } from './content.js';

const time = (description: string): JsonSchema => ({
  type: 'string',
  format: 'date-time',
  description,
});

export const JOB_SCHEMA: JsonSchema = {
  type: 'object',
  required: ['id', 'status', 'attempts', 'createdAt', 'dueAt'],
  properties: {
    id: { type: 'string' },
    status: { type: 'string', enum: JOB_STATUSES },
    attempts: { type: 'integer', minimum: 0, description: 'How many attempts have begun.' },
    progress: { description: 'What the latest attempt last reported.' },
    error: {
      type: 'object',
      description: 'Why it failed or, while it is being retried, why its last attempt did.',
      required: ['status', 'code', 'message'],
      properties: {
        status: { type: 'integer' },
        code: { type: 'string' },
        message: { type: 'string' },
        details: {},
      },
    },
    createdAt: time('When it was submitted.'),
    dueAt: time('When it may start or, after a failed attempt, start again.'),
    finishedAt: time('When it succeeded, failed or was cancelled.'),
  },
};

const ID = { name: 'id', in: 'path', required: true, schema: { type: 'string' } };
const LOCATION = {
  description: "The job's own path.",
  required: true,
  schema: { type: 'string', format: 'uri-reference' },
};
const PREFER = {
  name: 'Prefer',
  in: 'header',
  description: '`wait=<seconds>` waits for the job to finish. A 202 may still come sooner.',
  schema: { type: 'string', examples: ['wait=30'] },
};
export const IDEMPOTENCY_KEY = {
  name: 'Idempotency-Key',
  in: 'header',
  description: 'The same key gives the same job, for as long as the job is kept. Make it random.',
  schema: { type: 'string', minLength: 1, maxLength: MAX_KEY_BYTES },
};

export interface JobField {
  name: string;
  tags: string[];
  /** Reserves the id of one of its operations. */
  idFor(action: string): string;
  job: Content;
  errors: Content;
  result: Content;
  /** With no output schema it may return nothing. */
  mayBeEmpty: boolean;
}

export interface JobOperations {
  /** The responses of the POST. */
  submitted: object;
  /** The path items of `/<field>/{id}` and `/<field>/{id}/result`. */
  job: object;
  result: object;
}

export function jobOperations(field: JobField): JobOperations {
  const { name, tags, idFor } = field;
  const job = (description: string): object => ({ description, content: field.job });
  const error = (description: string): object => ({ description, content: field.errors });
  const operation = (action: string, summary: string, responses: object) => ({
    operationId: idFor(action),
    tags,
    summary,
    parameters: [ID],
    responses: {
      404: error("The id is unknown, has expired or is another field's."),
      default: error('The request failed.'),
      ...responses,
    },
  });
  const link = ({ operationId }: { operationId: string }): object => ({
    operationId,
    parameters: { id: '$response.body#/id' },
  });

  const get = operation('get', `Get a job of ${name}`, { 200: job('The job.') });
  const cancel = operation('cancel', `Cancel a job of ${name}`, {
    200: job('The job: cancelled, unless it had finished.'),
  });
  const result = operation('result', `Get the result of a job of ${name}`, {
    200: { description: 'The result.', content: field.result },
    202: job('The job has not finished. Ask again.'),
    ...(field.mayBeEmpty && { 204: { description: 'The job returned nothing.' } }),
    409: error('The job was cancelled.'),
    default: error("The job failed, and this is its error's status; or the request failed."),
  });
  return {
    submitted: {
      202: {
        ...job('The job is stored, and will run.'),
        headers: { Location: LOCATION },
        links: { get: link(get), result: link(result), cancel: link(cancel) },
      },
      400: error('The input is invalid. Nothing was stored.'),
      413: error('The input is too large. Nothing was stored.'),
      422: error('The Idempotency-Key was used with another input.'),
      503: error('Too many jobs or requests are waiting, or the store cannot take the job.'),
      default: error('The request failed. After a 502 or 504, the job may have been stored.'),
    },
    job: { get, delete: cancel },
    result: { get: { ...result, parameters: [ID, PREFER] } },
  };
}
