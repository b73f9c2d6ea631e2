import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { closestName, foldName } from './suggest.js';

export type Path = readonly PropertyKey[];

/** One thing wrong with a value, as a sentence, and where in the value it is. */
export interface Problem {
  path: Path;
  message: string;
}

/** What a path lies in, such as "deployment Scorer", and how many of its steps that covers. */
export type Owner = (path: Path) => { name: string; steps: number };

const MAX_SHOWN_LENGTH = 40;
const MAX_ISSUES = 200;
const MIDDLEWARE_ADVICE =
  'Middleware is code, so give it in the module: deployment(MyClass, { middleware: [signIn] }).';

export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((at, step) => (at as Record<PropertyKey, unknown> | null)?.[step], value);
}

/** The fields of an object schema, or of the objects in a list. */
function fieldsOf(schema: unknown): Record<string, unknown> {
  if (schema instanceof z.ZodObject) return schema.shape;
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodArray;
  return wraps ? fieldsOf(schema.unwrap()) : {};
}

/** Where else in the schema a key is at home: the name of its parent, or '' at the top. */
function homeOf(key: string, schema: unknown, parent = ''): string | undefined {
  const fields = Object.entries(fieldsOf(schema));
  if (fields.some(([name]) => foldName(name) === foldName(key))) return parent;
  return fields.map(([name, field]) => homeOf(key, field, name)).find((home) => home !== undefined);
}

function adviseOnKey(key: string, path: Path, root: z.ZodType): string {
  if (key === 'middleware') return MIDDLEWARE_ADVICE;
  const steps = path.filter((step) => typeof step === 'string');
  const known = Object.keys(steps.reduce((at, step) => fieldsOf(at[step]), fieldsOf(root)));
  const closest = closestName(key, known);
  const isRespelling = closest !== undefined && foldName(closest) === foldName(key);
  const home = isRespelling ? undefined : homeOf(key, root);
  if (home !== undefined) return home ? `It belongs under "${home}".` : 'It belongs further out.';
  return closest ? `Did you mean "${closest}"?` : `The keys here are: ${known.join(', ')}.`;
}

function show(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return value.length > 0 ? 'a list' : 'an empty list';
  if (typeof value === 'object') return 'an object';
  if (typeof value === 'function') return 'a function';
  const text = typeof value === 'string' ? JSON.stringify(value) : String(value);
  return text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}…` : text;
}

function describe(
  issue: z.core.$ZodIssue,
  value: unknown,
  root: z.ZodType,
  owner: Owner,
): Problem[] {
  const { path } = issue;
  const { name, steps } = owner(path);
  const key = toDotPath(path.slice(steps).map((step) => hideAssignment(step)));
  const subject = key ? `"${key}" in ${name}` : name;
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((unknown) => ({
      path: [...path, unknown],
      message:
        `unknown key "${hideAssignment(unknown)}" in ${subject}. ` +
        adviseOnKey(unknown, path, root),
    }));
  }
  if (issue.code === 'custom') return [{ path, message: `${subject} ${issue.message}.` }];
  if (issue.code === 'invalid_key') {
    return [{ path, message: `${subject} ${issue.issues[0]?.message}.` }];
  }
  const found = valueAt(value, path);
  if (found === undefined) {
    return [{ path, message: `${subject} is missing. It ${issue.message}.` }];
  }
  const isSecret = path.includes('env') || (typeof found === 'string' && found.includes('='));
  return [
    { path, message: `${subject} ${issue.message}${isSecret ? '' : `, not ${show(found)}`}.` },
  ];
}

/** `NAME=value` or `NAME:value`, written where a name belongs, would put a secret in a message. */
export function hideAssignment<Step extends PropertyKey>(step: Step): Step | string {
  return typeof step === 'string' ? step.replace(/([=:\s]).*/s, '$1…') : step;
}

/**
 * Checks a value and words what is wrong for people. The schemas' own messages are the predicates
 * of these sentences, such as "must be a list". Values under `env` are never quoted.
 */
export function findProblems(schema: z.ZodType, value: unknown, owner: Owner): Problem[] {
  const result = schema.safeParse(value, { error: () => 'must be well formed', jitless: true });
  const issues = result.error?.issues.slice(0, MAX_ISSUES) ?? [];
  const problems = issues
    .filter((issue) => !issues.some((other) => isMisspelledIn(other, issue.path, value)))
    .flatMap((issue) => describe(issue, value, schema, owner));
  // One value may fail several checks that have one wording.
  return [...new Map(problems.map((problem) => [problem.message, problem])).values()];
}

/** A required key that was misspelled is one mistake, not an unknown key and a missing one. */
function isMisspelledIn(issue: z.core.$ZodIssue, path: Path, value: unknown): boolean {
  return (
    issue.code === 'unrecognized_keys' &&
    issue.path.join() === path.slice(0, -1).join() &&
    valueAt(value, path) === undefined &&
    issue.keys.some((key) => closestName(key, [String(path.at(-1))]))
  );
}
