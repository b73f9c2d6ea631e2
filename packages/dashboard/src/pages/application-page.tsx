import type { ApplicationStatus, Traffic } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { ActorsPanel } from '../actors/actors-panel.js';
import { ActivityCharts } from '../charts/activity-charts.js';
import { formatShare, plural } from '../format.js';
import { DeploymentGraph } from '../graph/deployment-graph.js';
import { JobsPanel } from '../jobs/jobs-panel.js';
import { DeploymentPanel } from '../panels/deployment-panel.js';
import { EventsPanel } from '../panels/events-panel.js';
import { LogsPanel } from '../panels/logs-panel.js';
import { ReplicasPanel } from '../panels/replicas-panel.js';
import { CanaryPanel } from '../releases/canary-panel.js';
import { ReleasesPanel } from '../releases/releases-panel.js';
import { asClientsSee, StateBadge, StateMessage, severityOf } from '../state-badge.js';

interface ApplicationPageProps {
  application: ApplicationStatus;
  traffic: Traffic | undefined;
  /** The deployment that the panels are about. Without one, it is the ingress. */
  chosen: string | undefined;
}

export function ApplicationPage({ application, traffic, chosen }: ApplicationPageProps): VNode {
  const { name, deployments, release, canary } = application;
  const deployment =
    deployments.find((each) => each.name === chosen) ??
    deployments.find((each) => each.name === application.ingress) ??
    deployments[0];
  return (
    <>
      <header class="heading">
        <h1>{name}</h1>
        <StateBadge state={asClientsSee(application.status, traffic)} />
        <dl>
          <dt>Route</dt>
          <dd>{application.routePrefix || 'none'}</dd>
          <dt>Release</dt>
          <dd>{release || 'none'}</dd>
        </dl>
      </header>
      {application.status !== 'CANARY' && (
        <StateMessage state={application.status} text={application.message} />
      )}
      {traffic && <StateMessage state={severityOf(traffic)} text={describeErrors(traffic)} />}
      <div class="grid">
        {canary && (
          <CanaryPanel key={canary.release} application={name} serving={release} canary={canary} />
        )}
        <h2 class="caption">What clients see</h2>
        <ActivityCharts application={name} />
        {deployment && (
          <>
            <h2 class="caption">Inside the application</h2>
            <DeploymentGraph application={application} traffic={traffic} chosen={deployment.name} />
            <DeploymentPanel
              application={name}
              deployment={deployment}
              traffic={deployment.name === application.ingress ? traffic : undefined}
            />
            <ActivityCharts application={name} deployment={deployment.name} />
            <ReplicasPanel deployment={deployment} />
            <ActorsPanel application={name} deployment={deployment.name} />
          </>
        )}
        {deployments.some(({ jobs }) => jobs) && <JobsPanel application={name} />}
        <LogsPanel application={name} deployment={deployment} />
        <EventsPanel application={name} />
        <ReleasesPanel application={name} canary={canary} />
      </div>
    </>
  );
}

function describeErrors({ errors, requests }: Traffic): string {
  if (errors === 0) return '';
  const share = `${formatShare(errors, requests)} of ${plural(requests, 'request')}`;
  return `Clients got ${plural(errors, 'server error')} (5xx) in the last minute: ${share}.`;
}
