import type { ApplicationStatus } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { ActivityCharts } from '../charts/activity-charts.js';
import { DeploymentGraph } from '../graph/deployment-graph.js';
import { JobsPanel } from '../jobs/jobs-panel.js';
import { DeploymentPanel } from '../panels/deployment-panel.js';
import { EventsPanel } from '../panels/events-panel.js';
import { LogsPanel } from '../panels/logs-panel.js';
import { ReplicasPanel } from '../panels/replicas-panel.js';
import { StateBadge, StateMessage } from '../state-badge.js';

interface ApplicationPageProps {
  application: ApplicationStatus;
  /** The deployment that the panels are about. Without one, it is the ingress. */
  chosen: string | undefined;
}

export function ApplicationPage({ application, chosen }: ApplicationPageProps): VNode {
  const { name, deployments } = application;
  const deployment =
    deployments.find((each) => each.name === chosen) ??
    deployments.find((each) => each.name === application.ingress) ??
    deployments[0];
  return (
    <>
      <header class="heading">
        <h1>{name}</h1>
        <StateBadge state={application.status} />
        <dl>
          <dt>Route</dt>
          <dd>{application.routePrefix || 'none'}</dd>
          <dt>Release</dt>
          <dd>{application.release || 'none'}</dd>
        </dl>
      </header>
      <StateMessage state={application.status} text={application.message} />
      <div class="grid">
        {deployment && (
          <>
            <DeploymentGraph application={application} chosen={deployment.name} />
            <DeploymentPanel application={name} deployment={deployment} />
            <ActivityCharts application={name} deployment={deployment.name} />
            <ReplicasPanel deployment={deployment} />
          </>
        )}
        {deployments.some(({ jobs }) => jobs) && <JobsPanel application={name} />}
        <LogsPanel key={deployment?.name} application={name} deployment={deployment} />
        <EventsPanel application={name} />
      </div>
    </>
  );
}
