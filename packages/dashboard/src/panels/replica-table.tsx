import type { ReplicaStatus } from '@troupe/protocol/control/status';
import { Fragment, type VNode } from 'preact';
import { StateDot } from '../state-badge.js';

const MAX_ROWS = 200;

export interface PlacedReplica extends ReplicaStatus {
  link?: string;
}

interface ReplicaTableProps {
  replicas: readonly PlacedReplica[];
  empty: string;
  /** Adds a column that names each node once, beside the first of its replicas. */
  byNode?: boolean;
}

export function ReplicaTable({ replicas, empty, byNode }: ReplicaTableProps): VNode {
  if (replicas.length === 0) return <p class="empty">{empty}</p>;
  const rows = replicas.toSorted((a, b) => a.node.localeCompare(b.node)).slice(0, MAX_ROWS);
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {byNode && <th class="node-name">Node</th>}
            <th>Replica</th>
            <th class="number">PID</th>
            <th class="number">Calls</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ id, node, state, pid, ongoing, message, canary, link }, at) => (
            <Fragment key={id}>
              <tr>
                {byNode && <td title={node}>{node !== rows[at - 1]?.node && (node || 'none')}</td>}
                <td title={id} class={canary && 'wrapping'}>
                  <StateDot state={state} /> {canary && <span class="badge busy">canary</span>}{' '}
                  {link ? <a href={link}>{id}</a> : id}
                </td>
                <td class="number muted">{pid || '–'}</td>
                <td class="number">{ongoing}</td>
              </tr>
              {message && (
                <tr class="reason">
                  {byNode && <td />}
                  <td colSpan={3}>{message}</td>
                </tr>
              )}
            </Fragment>
          ))}
        </tbody>
      </table>
      {replicas.length > MAX_ROWS && (
        <p class="empty">
          and {replicas.length - MAX_ROWS} more, which <code>troupe status</code> lists
        </p>
      )}
    </div>
  );
}
