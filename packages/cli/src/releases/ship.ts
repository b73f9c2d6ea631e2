import { resolve } from 'node:path';
import type { Provenance } from '@troupe/protocol/control/application';
import type { ApplicationStatus } from '@troupe/protocol/control/status';
import { uploadSnapshot } from '@troupe/release/blobs/upload-snapshot';
import { findExtent } from '@troupe/release/project/find-extent';
import { type Snapshot, takeSnapshot } from '@troupe/release/snapshot/take-snapshot';
import { formatBytes } from '@troupe/shared/bytes/format-bytes';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { plainText } from '@troupe/shared/log/format';
import type { AdminClient, DeployRequest } from '../client/admin-client.js';
import { refuseShippedSecrets, secretFilesOf } from '../config/shipped-secrets.js';
import type { Target } from '../config/target.js';
import { describeSnapshot } from './describe-snapshot.js';
import { findCommit } from './find-commit.js';
import { type Prepared, prepareRelease } from './prepare-release.js';

const PROGRESS_PERIOD_MS = 1000;

export interface Shipment extends Prepared {
  snapshot: Snapshot;
  provenance: Provenance;
}

export type Say = Record<'info' | 'warn', (message: string) => void>;

/** Checks every application before any is sent, so that a mistake in one changes none. */
export async function pack(
  targets: readonly Target[],
  stateDir: string,
  say: Say,
): Promise<Shipment[]> {
  const shipments: Shipment[] = [];
  for (const target of targets) {
    const { projectFolder, configFile, module } = target;
    if (resolve(stateDir) === projectFolder) {
      throw new OperatorError(
        'The state folder is the project itself, and would be shipped with it. Pass another --state-dir.',
      );
    }
    const exclude = [resolve(stateDir), ...(configFile ? [configFile] : [])];
    const extent = await findExtent(projectFolder, module);
    const snapshot = await takeSnapshot(projectFolder, { exclude, required: [module], extent });
    const source = { kind: 'snapshot', hash: snapshot.hash, origin: snapshot.folder } as const;
    const prepared = await prepareRelease(target, source, snapshot.layout ? ['workspaces'] : []);
    refuseShippedSecrets(secretFilesOf(prepared.release), snapshot);
    for (const warning of prepared.warnings) say.warn(warning);
    if (!shipments.some((earlier) => earlier.snapshot.hash === snapshot.hash)) {
      describeSnapshot(snapshot, extent, say);
    }
    shipments.push({ ...prepared, snapshot, provenance: await findCommit(snapshot.root) });
  }
  return shipments;
}

/** Uploads the files that the cluster lacks, and then asks for each release. */
export async function ship(
  shipments: readonly Shipment[],
  client: AdminClient,
  say: Say,
  request: DeployRequest = {},
): Promise<void> {
  await refuseTakenPrefixes(shipments, client);
  for (const { name, snapshot } of shipments) {
    let uploaded = 0;
    let saidAt = performance.now();
    await uploadSnapshot(snapshot, client, ({ sentBytes, totalBytes }) => {
      uploaded = sentBytes;
      if (performance.now() - saidAt < PROGRESS_PERIOD_MS) return;
      saidAt = performance.now();
      say.info(`${name}: uploading, ${formatBytes(sentBytes)} of ${formatBytes(totalBytes)}`);
    });
    const size = `${snapshot.files.length} files, ${formatBytes(snapshot.totalBytes)}`;
    say.info(`${name}: ${size}; uploaded ${uploaded > 0 ? formatBytes(uploaded) : 'nothing new'}`);
  }
  for (const { name, release, provenance } of shipments) {
    const { warnings = [] } = await client.deploy(name, release, { ...provenance, ...request });
    for (const warning of warnings) say.warn(plainText(warning));
  }
}

/** The controller checks prefixes too, but one application at a time, so part of a file would deploy. */
async function refuseTakenPrefixes(
  shipments: readonly Shipment[],
  client: AdminClient,
): Promise<void> {
  if (shipments.length < 2) return;
  const { applications } = await client.status();
  for (const { name, release } of shipments) {
    const owner = applications.find(
      (other) =>
        other.routePrefix === release.routePrefix && other.name !== name && holdsItsPrefix(other),
    );
    if (!owner) continue;
    throw new OperatorError(
      `${name} wants the route prefix ${owner.routePrefix}, which belongs to "${owner.name}". Nothing was deployed.`,
    );
  }
}

/** An application gives up its prefix when it is deleted, or when its only release has failed. */
function holdsItsPrefix({ status, release, targetRelease }: ApplicationStatus): boolean {
  return status !== 'DELETING' && !(status === 'DEPLOY_FAILED' && release === targetRelease);
}
