import type {
  ApplicationStatus,
  CanaryStatus,
  ClusterStatus,
  DeploymentStatus,
} from '@troupe/protocol/control/status';
import { type Color, paint, plainText } from '@troupe/shared/log/format';

const STATE_COLORS: Record<string, Color> = {
  RUNNING: 'green',
  HEALTHY: 'green',
  UNHEALTHY: 'red',
  DEPLOY_FAILED: 'red',
};

const JOB_COUNTS = ['queued', 'scheduled', 'running', 'succeeded', 'failed', 'cancelled'] as const;

export function formatStatus(cluster: ClusterStatus, color: boolean): string {
  const { applications, nodes, proxies, problems = [] } = cluster;
  const state = (name: string, width = 0): string =>
    paint(name.padEnd(width), STATE_COLORS[name] ?? 'yellow', color);
  const note = (message: string, indent: string): string[] =>
    message
      ? plainText(message)
          .split('\n')
          .map((line) => indent + paint(line, 'dim', color))
      : [];

  const deploymentLines = (deployment: DeploymentStatus, nameWidth: number): string[] => {
    const { name, status, message, targetReplicas, replicas, autoscaling } = deployment;
    const running = replicas.filter((replica) => replica.state === 'RUNNING').length;
    const bounds = autoscaling
      ? `, autoscaling ${autoscaling.minReplicas} to ${autoscaling.maxReplicas}`
      : '';
    const idWidth = Math.max(0, ...replicas.map(({ id }) => id.length));
    return [
      `  ${name.padEnd(nameWidth)}  ${state(status)}  ${running}/${targetReplicas} replicas${bounds}`,
      ...note(message, '    '),
      ...jobLines(deployment),
      ...replicas.flatMap((replica) => {
        const where = replica.pid
          ? `${plainText(replica.node)}  pid ${replica.pid}  ${replica.ongoing} ongoing`
          : plainText(replica.node);
        const facts = [state(replica.state, 8), where, replica.canary && 'canary'].filter(Boolean);
        const line = `    ${replica.id.padEnd(idWidth)}  ${facts.join('  ')}`.trimEnd();
        return [line, ...note(message.includes(replica.message) ? '' : replica.message, '      ')];
      }),
    ];
  };

  const applicationLines = (application: ApplicationStatus): string[] => {
    const { name, status, message, routePrefix, release, deployments, canary } = application;
    const nameWidth = Math.max(...deployments.map((deployment) => deployment.name.length));
    return [
      `${paint(name, 'bold', color)}  ${state(status)}  at ${routePrefix}  release ${release}`,
      ...note(message.split('\n')[0] as string, '  '),
      ...(canary ? [...note(canary.message, '  '), ...figureLines(canary)] : []),
      ...deployments.flatMap((deployment) => deploymentLines(deployment, nameWidth)),
      '',
    ];
  };

  const nodeNames = nodes.map(({ name, resources, draining }) => {
    const facts = Object.entries(resources).map(([resource, amount]) => `${resource}=${amount}`);
    if (draining) facts.push('draining');
    return plainText(name) + (facts.length > 0 ? ` (${facts.join(', ')})` : '');
  });
  return [
    ...applications.flatMap(applicationLines),
    ...(applications.length === 0 ? ['Nothing is deployed. Try `troupe deploy app.ts`.', ''] : []),
    `Nodes: ${nodeNames.join(', ') || 'none'}`,
    `Proxies: ${proxies.length}`,
    ...versionLines(cluster),
    ...problems.map(
      ({ source, message }) =>
        `${paint('Problem', 'red', color)} ${plainText(`on ${source}: ${message}`)}`,
    ),
  ].join('\n');
}

function figureLines({ figures }: CanaryStatus): string[] {
  return (['serving', 'canary'] as const).flatMap((side) => {
    const { requests, errors, p95Ms } = figures[side];
    if (requests === 0) return [];
    return [`    ${side.padEnd(7)}  ${requests} requests, ${errors} errors, p95 ${p95Ms} ms`];
  });
}

function jobLines({ jobs }: DeploymentStatus): string[] {
  if (!jobs) return [];
  const counts = JOB_COUNTS.filter((status) => jobs[status] > 0).map(
    (status) => `${jobs[status].toLocaleString('en-US')} ${status}`,
  );
  return [`    Jobs: ${counts.join(', ') || 'none'}`];
}

/** One version, or during an upgrade each version with who runs it. */
function versionLines({ controller, nodes, proxies }: ClusterStatus): string[] {
  if (!controller) return [];
  const all = [
    { name: 'controller', version: controller.version },
    ...nodes.map(({ name, version }) => ({ name: `node ${name}`, version })),
    ...proxies.map(({ id, version }) => ({ name: id, version })),
  ];
  const versions = [...new Set(all.map(({ version }) => version))];
  if (versions.length === 1) return [plainText(`Version: ${controller.version}`)];
  return versions.map((version) => {
    const names = all.filter((one) => one.version === version).map(({ name }) => name);
    return plainText(`${version ? `Version ${version}` : 'An older version'}: ${names.join(', ')}`);
  });
}
