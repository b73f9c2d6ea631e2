import type { ApiManifest } from '@troupe/protocol/control/manifest';
import { paint, wantsColor } from '@troupe/shared/log/format';
import type { Prepared } from './prepare-release.js';

const MAX_EXAMPLE_DEPTH = 4;
const PLAIN_EXAMPLES: Record<string, unknown> = {
  string: 'hello',
  number: 1,
  integer: 1,
  boolean: true,
};

type JsonSchema = Record<string, unknown>;

function exampleOf(schema: JsonSchema, depth = 0): unknown {
  const { examples, enum: choices, anyOf, oneOf, type, properties, required, items } = schema;
  const given =
    (examples as unknown[])?.[0] ?? schema.default ?? schema.const ?? (choices as unknown[])?.[0];
  if (given !== undefined || depth > MAX_EXAMPLE_DEPTH) return given ?? null;
  const [alternative] = (anyOf ?? oneOf ?? []) as JsonSchema[];
  if (alternative) return exampleOf(alternative, depth + 1);
  if (type === 'array') return [exampleOf(Object(items), depth + 1)];
  if (type !== 'object') return schema.minimum ?? PLAIN_EXAMPLES[String(type)] ?? {};
  const field = (name: string): unknown[] => [
    name,
    exampleOf(Object(Object(properties)[name]), depth + 1),
  ];
  return Object.fromEntries(((required ?? []) as string[]).map(field));
}

function curlArguments({ input, inputStream }: ApiManifest): string {
  if (!input) return inputStream ? '-X POST -T your-file' : '-X POST';
  if (input.kind !== 'json') return '--data-binary @your-file';
  return `-d '${JSON.stringify(exampleOf(input.jsonSchema ?? {})).replaceAll("'", "'\\''")}'`;
}

/** Plain text on standard error, whatever form the log has, so that the curl line can be pasted. */
export function printBanner(
  applications: readonly Prepared[],
  url: string,
  adminUrl: string,
): void {
  const color = wantsColor(process.stderr);
  const row = (label: string, text: string): string =>
    `  ${paint(label.padEnd(10), 'dim', color)}${text}`;
  const lines = applications.flatMap(({ name, release }) => {
    const { routePrefix, surface, ingress, deployments } = release;
    const { actor, multiplex } = deployments.find((spec) => spec.name === ingress) ?? {};
    const key = actor || multiplex ? " -H 'x-troupe-key: demo'" : '';
    const root = url + (routePrefix === '/' ? '' : routePrefix);
    const [api] = surface.apis;
    const request = api ? `${root}/${api.name} ${curlArguments(api)}` : `${root}/`;
    const live = surface.apis.find(({ inputStream }) => inputStream);
    return [
      `${paint(name, 'bold', color)} is serving at ${root}`,
      row('Try', `curl ${request}${key}`),
      ...(live ? [row('WebSocket', `${root.replace(/^http/, 'ws')}/${live.name}`)] : []),
    ];
  });
  lines.push(row('API docs', `${url}/-/docs`), row('Dashboard', adminUrl));
  process.stderr.write(`\n${lines.join('\n')}\n\n`);
}
