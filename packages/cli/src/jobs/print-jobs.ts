// What `troupe jobs list` shows. Keys, errors and progress may hold whatever a client sent.
import type { JobCounts, JobDetails } from '@troupe/protocol/jobs/job';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { inertJson, print } from '../actors/terminal.js';

const HEADINGS = ['ID', 'FIELD', 'STATUS', 'ATTEMPTS', 'DUE OR FINISHED', 'DETAILS'];
const ID_WIDTH = 44;
const TIME_WIDTH = 20;
const MAX_DETAIL_LENGTH = 120;

/** Prints each page as it comes, until the reader has had enough. Gives how many jobs that was. */
export async function printJobs(
  pages: AsyncIterable<JobDetails[]>,
  fields: readonly JobCounts[],
  asJson: boolean,
): Promise<number> {
  // Rows are printed before the rest are known, so each column is as wide as it could need to be.
  const fieldWidth = Math.max(0, ...fields.map((field) => nameOf(field).length));
  const widths = [ID_WIDTH, fieldWidth, 'succeeded'.length, 'ATTEMPTS'.length, TIME_WIDTH];
  const row = (cells: readonly string[]): string => {
    const padded = cells.map((cell, at) => cell.padEnd(widths[at] ?? 0));
    return `${padded.join('  ').trimEnd()}\n`;
  };
  let count = 0;
  const format = (job: JobDetails): string => {
    const isFirst = count++ === 0;
    if (asJson) return `${isFirst ? '[' : ','}\n  ${inertJson(job)}`;
    return (isFirst ? row(HEADINGS) : '') + row(cellsOf(job));
  };
  try {
    for await (const jobs of pages) {
      if (jobs.length > 0 && !(await print(jobs.map(format).join('')))) return count;
    }
  } catch (error) {
    if (count === 0) throw error;
    throw new OperatorError(`${messageOf(error)}\nThe list is incomplete.`);
  }
  if (asJson) await print(count === 0 ? '[]\n' : '\n]\n');
  return count;
}

function cellsOf(job: JobDetails): string[] {
  const { id, status, attempts, key, error, progress, dueAt, finishedAt } = job;
  const shown = {
    key,
    error: error?.message,
    progress: status === 'running' ? progress : undefined,
  };
  const details = Object.entries(shown).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${cut(inertJson(value))}`],
  );
  return [id, nameOf(job), status, `${attempts}`, timeOf(finishedAt ?? dueAt), details.join(' ')];
}

function nameOf({ application, deployment, method }: JobCounts | JobDetails): string {
  return `${application}/${deployment}.${inertJson(method).slice(1, -1)}`;
}

/** Leaves out the milliseconds. */
function timeOf(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z');
}

function cut(text: string): string {
  return text.length > MAX_DETAIL_LENGTH ? `${text.slice(0, MAX_DETAIL_LENGTH - 1)}…` : text;
}
