import { NAME_PATTERN } from '@troupe/release/spec/names';
import {
  argsSchema,
  closedObject,
  envTextSchema,
  nameSchema,
  optionsSchema,
  routePrefixSchema,
} from '@troupe/release/spec/option-schemas';
import { type Owner, valueAt } from '@troupe/release/spec/problems';
import * as z from 'zod';

const TEXT_LIKE_TYPES = ['string', 'number', 'boolean'] as const;

const overrideSchema = closedObject({
  ...optionsSchema.shape,
  name: nameSchema.describe('The deployment to override: its class name, or its name option.'),
});

const applicationSchema = closedObject({
  name: nameSchema.describe('Unique in the cluster. Default: default.').optional(),
  module: z
    .string({ error: 'must be the path of the file that exports the application' })
    .min(1)
    .describe('The file whose default export is the application, relative to this one.'),
  routePrefix: routePrefixSchema.describe('Where it is served. Default: /.').optional(),
  args: argsSchema.describe('Given to the default export, if that is a function.').optional(),
  deployments: z
    .array(overrideSchema, { error: 'must be a list whose items start with "- name:"' })
    .describe('Options that override those in the code.')
    .optional(),
});

export const configSchema = closedObject({
  applications: z
    .array(applicationSchema, { error: 'must be a list of one or more, each starting with "- "' })
    .min(1)
    .describe('The applications to serve.'),
  $schema: z.string({ error: 'must be text' }).describe('For editors.').optional(),
});

export type Config = z.infer<typeof configSchema>;

/** Names the deployment or application that a path in `config` lies in. */
export function ownerIn(config: unknown): Owner {
  return (path) => {
    const [kind, steps] =
      path[2] === 'deployments' && path.length > 3 ? ['deployment', 4] : ['application', 2];
    if (path.length < steps) return { name: 'the config', steps: 0 };
    const name = valueAt(config, [...path.slice(0, steps), 'name']);
    const isNamed = typeof name === 'string' && NAME_PATTERN.test(name);
    return { name: `${kind} ${isNamed ? name : `number ${Number(path[steps - 1]) + 1}`}`, steps };
  };
}

/** For editors. It is committed as `assets/troupe.schema.json`. */
export function configJsonSchema(): Record<string, unknown> {
  const schema = z.toJSONSchema(configSchema, {
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      // An `env` number or boolean is read as text, so editors must allow them too.
      if (zodSchema === envTextSchema) {
        delete jsonSchema.type;
        delete jsonSchema.pattern;
        jsonSchema.anyOf = TEXT_LIKE_TYPES.map((type) => ({ type }));
      }
    },
  });
  return { title: 'Troupe config', ...schema };
}
