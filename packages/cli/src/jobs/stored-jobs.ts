import type { JobPage } from '@troupe/controller/jobs/jobs-api';
import type { JobCounts, JobDetails, JobStatus } from '@troupe/protocol/jobs/job';
import { offerNames } from '@troupe/release/spec/suggest';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { inertJson } from '../actors/terminal.js';
import type { AdminClient } from '../client/admin-client.js';

const fullName = ({ application, deployment }: JobCounts): string => `${application}/${deployment}`;

/** A cluster's jobs, through the admin API. */
export class StoredJobs {
  private constructor(private readonly client: AdminClient) {}

  static async open(client: AdminClient): Promise<StoredJobs> {
    await client.requireUpgraded('serve `troupe jobs`');
    return new StoredJobs(client);
  }

  /** The job fields of `[application/]deployment`, which may be gone, or else of the cluster. */
  async fieldsOf(typed: string | undefined): Promise<JobCounts[]> {
    const { fields } = await this.client.request<{ fields: JobCounts[] }>('GET', '/api/jobs');
    if (typed === undefined) return fields;
    const isMeant = (name: string): boolean => name === typed || name.endsWith(`/${typed}`);
    const known = [...new Set(fields.map(fullName))];
    const matches = known.filter(isMeant);
    if (matches.length > 1) {
      const choices = matches.join(', ');
      throw new OperatorError(`Several applications have a ${typed}. Name one of: ${choices}.`);
    }
    if (matches[0]) return fields.filter((field) => fullName(field) === matches[0]);
    const { applications } = await this.client.status();
    const isDeployed = applications.some(({ name: application, deployments }) =>
      deployments.some(({ name }) => isMeant(`${application}/${name}`)),
    );
    if (isDeployed) return [];
    const offer = offerNames(typed, known, 'deployments with jobs');
    throw new OperatorError(`No deployment "${typed}" is deployed or has jobs. ${offer}`);
  }

  /** Field by field, then status by status. The next page is not read until it is asked for. */
  async *pages(
    fields: readonly JobCounts[],
    statuses: readonly JobStatus[],
  ): AsyncGenerator<JobDetails[]> {
    for (const field of fields) {
      const path = `/api/jobs/${fullName(field)}/${encodeURIComponent(field.method)}`;
      for (const status of statuses) {
        const query = new URLSearchParams({ status });
        for (;;) {
          const { jobs, cursor } = await this.client.request<JobPage>('GET', `${path}?${query}`);
          yield jobs;
          if (cursor === undefined) break;
          query.set('cursor', cursor);
        }
      }
    }
  }

  get(id: string): Promise<JobDetails> {
    return this.client.request('GET', pathOf(id));
  }

  async cancel(id: string): Promise<JobDetails> {
    const job = await this.client.request<JobDetails>('DELETE', pathOf(id));
    // After a lost reply, the client takes a 404 for a deletion that worked, and gives nothing.
    return job.id ? job : this.get(id);
  }

  async retry(id: string): Promise<JobDetails> {
    const { finishedAt = '' } = await this.get(id);
    const query = new URLSearchParams({ finishedAt });
    return this.client.request('POST', `${pathOf(id)}/retry?${query}`);
  }
}

/** Text such as `..`, or none, would name another route. */
function pathOf(id: string): string {
  if (/^[\w-]{1,128}$/.test(id)) return `/api/jobs/${id}`;
  throw new OperatorError(`${inertJson(id)} is not a job's id. \`troupe jobs list\` prints them.`);
}
