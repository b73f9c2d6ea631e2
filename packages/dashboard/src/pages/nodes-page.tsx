import type { ClusterStatus } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { Card } from '../card.js';
import { linkTo } from '../data/use-place.js';
import { plural } from '../format.js';
import { EventsPanel } from '../panels/events-panel.js';
import { type PlacedReplica, ReplicaTable } from '../panels/replica-table.js';

export function NodesPage({ status }: { status: ClusterStatus }): VNode {
  const replicas = status.applications.flatMap((application) =>
    application.deployments.flatMap(({ name, replicas: own }) =>
      own.map((replica): PlacedReplica => ({ ...replica, link: linkTo(application.name, name) })),
    ),
  );
  const byNode = Map.groupBy(replicas, ({ node }) => node);
  const unplaced = byNode.get('');
  return (
    <>
      <header class="heading">
        <h1>Nodes</h1>
        <span class="muted">
          {plural(status.nodes.length, 'node')} · {plural(replicas.length, 'replica')} ·{' '}
          {plural(status.proxies.length, 'proxy', 'proxies')}
          {status.controller && ` · the controller runs Troupe ${status.controller.version}`}
        </span>
      </header>
      {status.nodes.length === 0 && (
        <p class="message busy">
          No agent has joined, so no replica can run. Start one with <code>troupe agent</code>.
        </p>
      )}
      <div class="grid nodes">
        {unplaced && (
          <Card title="Waiting for a node" kind="node">
            <ReplicaTable replicas={unplaced} empty="" />
          </Card>
        )}
        {status.nodes.map((node) => (
          <Card key={node.name} title={node.name} kind="node" aside={<NodeFacts {...node} />}>
            <ReplicaTable replicas={byNode.get(node.name) ?? []} empty="No replicas run here." />
          </Card>
        ))}
        <Proxies proxies={status.proxies} />
      </div>
      <EventsPanel />
    </>
  );
}

function NodeFacts({ resources, draining, version }: ClusterStatus['nodes'][number]): VNode {
  const facts = Object.entries(resources).map(([name, amount]) => `${name} ${amount}`);
  if (version) facts.push(`Troupe ${version}`);
  return (
    <span class="muted">
      {facts.join(' · ')} {draining && <span class="badge busy">Draining</span>}
    </span>
  );
}

function Proxies({ proxies }: Pick<ClusterStatus, 'proxies'>): VNode {
  return (
    <Card title="Proxies" kind="node">
      {proxies.length === 0 ? (
        <p class="empty">
          None has joined, so no request is taken. Start one with <code>troupe proxy</code>.
        </p>
      ) : (
        <div class="scroll">
          <table>
            <thead>
              <tr>
                <th>Proxy</th>
                <th>Troupe</th>
              </tr>
            </thead>
            <tbody>
              {proxies.map(({ id, version }) => (
                <tr key={id}>
                  <td title={id}>{id}</td>
                  <td>{version ?? 'unknown'}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Card>
  );
}
