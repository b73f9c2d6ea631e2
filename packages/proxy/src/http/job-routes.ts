import type { Ingress } from '../gateway.js';

const JOB_PATH = /^\/([^/]+)\/([^/]+)(\/result)?\/?$/;

export interface JobRoute {
  method: string;
  /** The path with no id in it, for metrics and traces. */
  label: string;
  verbs: readonly string[];
}

/** Matches `/<field>/<id>` and `/<field>/<id>/result`, where the field is a job. */
export function jobRouteOf(
  { jobNames }: Ingress,
  path: string,
  decode: (segment: string) => string,
): JobRoute | undefined {
  if (jobNames.size === 0) return undefined;
  const [, name, , result = ''] = JOB_PATH.exec(path) ?? [];
  const method = name && decode(name);
  if (!method || !jobNames.has(method)) return undefined;
  const verbs = result ? ['GET', 'HEAD'] : ['GET', 'HEAD', 'DELETE'];
  return { method, label: `${method}/:id${result}`, verbs };
}
