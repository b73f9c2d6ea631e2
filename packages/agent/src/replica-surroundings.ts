import type { Launch } from '@troupe/protocol/agent/messages';
import type { Logger } from '@troupe/shared/log/logger';
import type { LogRecord } from '@troupe/shared/log/record';
import type { Series } from '@troupe/shared/metrics/series';
import type { Transport } from '@troupe/transport/transport';
import type { Environments } from './environment/environments.js';
import type { Reaper } from './reaper.js';
import type { ReleaseFolders } from './releases/release-folders.js';
import type { Spare } from './spare.js';
import type { StartQueue } from './start-queue.js';

/** What all the replicas of one agent share. */
export interface ReplicaSurroundings {
  /** The name of the machine. */
  node: string;
  environments: Environments;
  launch: Pick<Launch, 'transport' | 'store' | 'logLevel' | 'inspect'>;
  releases: ReleaseFolders;
  starts: StartQueue;
  reaper: Reaper;
  spare: Spare | undefined;
  transport: Pick<Transport, 'vouch'>;
  log: Logger;
  onRecord(record: LogRecord): void;
  onSeries(replica: string, series: Series[]): void;
  /** Something has happened that the controller should hear of at once. */
  onNews(): void;
}
