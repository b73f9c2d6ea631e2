import type { InputLimits } from '@troupe/protocol/call/input-stream';
import type { Feature } from '@troupe/protocol/control/features';
import type { ApiManifest, DeploymentManifest } from '@troupe/protocol/control/manifest';
import { usesOpenIo } from '@troupe/protocol/control/open-io';
import { MAX_JOB_NAME_LENGTH } from '@troupe/protocol/jobs/settings';
import { shapeOf } from '@troupe/sdk/io/shape';
import { markOf, type StreamMark } from '@troupe/sdk/marks';
import { declaredNeeds } from '@troupe/sdk/needs';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { Method } from '../calls/methods.js';
import { methodsOf, unwrapApi } from '../calls/methods.js';
import type { Blueprint } from './graph.js';

/** Constructs the deployment, with no `setup()`, to learn its methods. */
export function describeDeployment(
  blueprint: Blueprint,
  handles: Record<string, object> = {},
): DeploymentManifest {
  const { name, options, dependencies, middleware } = blueprint;
  const methods = methodsOf(blueprint.construct((callee) => handles[callee] as object));
  const apis = [...methods].flatMap(([field, method]) => describeApi(field, method));
  const batches = [...methods].flatMap(([method, implementation]) => {
    const batch = markOf(unwrapApi(implementation), 'batch');
    return batch ? [{ method, maxSize: batch.maxSize, countsRequests: batch.countsRequests }] : [];
  });
  const jobs = describeJobs(name, methods);
  const hasFetch = methods.has('fetch') && !apis.some((api) => api.name === 'fetch');
  const fetchErrors = markOf(methods.get('fetch'), 'errors');
  const uses: Feature[] = declaredNeeds();
  if (middleware) uses.push('middleware');
  if (apis.some(({ input, output }) => usesOpenIo(input) || usesOpenIo(output)))
    uses.push('open-io');
  if (apis.some(({ inputStream }) => inputStream)) uses.push('input-streams');
  return {
    name,
    options,
    dependencies,
    methods: [...methods.keys()],
    surface: {
      apis,
      hasCall: methods.has('call'),
      hasFetch,
      ...(fetchErrors && { fetchErrors }),
      ...(middleware && { hasMiddleware: true }),
    },
    batches,
    ...(jobs && { jobs }),
    ...(uses.length > 0 && { uses }),
  };
}

function describeJobs(
  deployment: string,
  methods: Map<string, Method>,
): DeploymentManifest['jobs'] {
  const jobs = [...methods].flatMap(([field, method]) => {
    const job = markOf(unwrapApi(method), 'job');
    if (!job) return [];
    const refuse = (why: string): never => {
      throw new OperatorError(`The job ${deployment}.${field} ${why}.`);
    };
    if (field.length > MAX_JOB_NAME_LENGTH)
      refuse(`has a name of over ${MAX_JOB_NAME_LENGTH} characters`);
    if (markOf(method, 'api')?.inputStream) {
      refuse(
        'takes an io.stream(), which cannot be stored. Save the stream, and submit its address',
      );
    }
    if (field === 'fetch' || (field === 'call' && !markOf(method, 'api'))) {
      refuse('has a name that takes requests from outside. Rename it, or use call = api(job(...))');
    }
    return [[field, job.options] as const];
  });
  return jobs.length > 0 ? Object.fromEntries(jobs) : undefined;
}

function limitsOf({ item, ...limits }: StreamMark): InputLimits {
  return limits;
}

function describeApi(name: string, method: unknown): ApiManifest[] {
  const api = markOf(method, 'api');
  if (!api) return [];
  const { description, output, handler, inputStream } = api;
  const input = inputStream ? inputStream.item : api.input;
  return [
    {
      name,
      description,
      input: input && shapeOf(input, 'input'),
      output: output && shapeOf(output, 'output'),
      streams: /GeneratorFunction$/.test(Reflect.get(handler, Symbol.toStringTag) ?? ''),
      ...(markOf(handler, 'job') && { job: true }),
      ...(inputStream && { inputStream: limitsOf(inputStream) }),
    },
  ];
}
