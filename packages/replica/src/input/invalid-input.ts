import { pathOf, type SchemaIssue } from '@troupe/sdk/schema';
import { ServeError } from '@troupe/shared/errors/serve-error';

const MAX_DETAILS = 50;
const MAX_SUMMARIZED = 3;
/** Some libraries repeat the offending value, and a key is the client's: either may be huge. */
const MAX_TEXT_CHARACTERS = 500;

/** The 400 for input that failed its schema. */
export function invalidInput(issues: readonly SchemaIssue[]): ServeError {
  const details = detailsOf(issues);
  return new ServeError(400, `The input is invalid. ${summarize(issues)}`, { details });
}

/** The 400 for a body that is not what its type says. */
export function unreadable(format: string, cause: string): ServeError {
  const message = `The body is not valid ${format}. ${clip(cause)}`;
  return new ServeError(400, `${message}.`, { details: [{ path: [], message }] });
}

/** The first few issues as sentences, such as `rows[2].age: Expected a number.` */
export function summarize(issues: readonly SchemaIssue[]): string {
  const sentences = detailsOf(issues, MAX_SUMMARIZED).map(({ path, message }) => {
    const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`));
    const where = steps.join('').replace(/^\./, '');
    return `${where && `${where}: `}${message.replace(/\.$/, '')}.`;
  });
  if (issues.length > MAX_SUMMARIZED) sentences.push('There are more faults.');
  return sentences.join(' ');
}

export function detailsOf(
  issues: readonly SchemaIssue[],
  limit: number = MAX_DETAILS,
): { path: (string | number)[]; message: string }[] {
  return Array.from({ length: Math.min(issues.length, limit) }, (_, at) => {
    const issue = issues[at] as SchemaIssue;
    const path = pathOf(issue).map((step) => (typeof step === 'string' ? clip(step) : step));
    return { path, message: clip(issue.message) };
  });
}

export function clip(text: string): string {
  return text.length > MAX_TEXT_CHARACTERS ? `${text.slice(0, MAX_TEXT_CHARACTERS)}…` : text;
}
