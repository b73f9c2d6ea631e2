import type { DeploymentPage } from '@troupe/controller/actors/messages';
import { NAME_PATTERN } from '@troupe/release/spec/names';
import { offerNames } from '@troupe/release/spec/suggest';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { AdminClient } from '../client/admin-client.js';
import { pagesAt, StoredActors } from './stored-actors.js';

/**
 * Resolves `[application/]deployment` among the actors that are deployed, and then among those that
 * have left state behind. With `mayBeNew`, a full name need not be known at all.
 */
export async function findActors(
  client: AdminClient,
  typed: string,
  { mayBeNew = false } = {},
): Promise<StoredActors> {
  await client.requireUpgraded('serve `troupe actors`');
  const known = new Set<string>();
  for (const path of ['/api/actors', '/api/actors/stored']) {
    for await (const { deployments } of pagesAt<DeploymentPage>(client, path)) {
      for (const name of deployments) known.add(name);
      // A full name can match no other, so the rest of the store need not be searched.
      if (known.has(typed)) break;
    }
    const matches = [...known].filter((name) => name === typed || name.endsWith(`/${typed}`));
    if (matches.length > 1) {
      const choices = matches.sort().join(', ');
      throw new OperatorError(`Several applications have a ${typed}. Name one of: ${choices}.`);
    }
    if (matches[0]) return new StoredActors(client, matches[0]);
  }
  const parts = typed.split('/');
  if (mayBeNew && parts.length === 2 && parts.every((part) => NAME_PATTERN.test(part))) {
    console.error(`Warning: no actor deployment ${typed} is deployed yet.`);
    return new StoredActors(client, typed);
  }
  const sentences = [
    `No actor deployment "${typed}" is deployed or has stored state.`,
    offerNames(typed, [...known].sort(), 'actor deployments'),
    ...(mayBeNew ? ['To import before you deploy, name it as application/deployment.'] : []),
  ];
  throw new OperatorError(sentences.join(' '));
}
