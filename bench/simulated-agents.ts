import { setTimeout as sleep } from 'node:timers/promises';
import { Reconciler } from '@troupe/controller/reconciler';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import { packPlain } from '@troupe/protocol/codec/codec';
import { applyChange } from '@troupe/protocol/control/changes';
import type {
  AgentReport,
  ControllerMessage,
  MemberMessage,
  ReplicaOrder,
  ReplicaReport,
} from '@troupe/protocol/control/messages';
import { makeRelease } from '@troupe/release/spec/make-release';
import { shortHash } from '@troupe/shared/bytes/hash';
import { createLogger } from '@troupe/shared/log/logger';
import type { Transport } from '@troupe/transport/transport';
import { median } from './figures.js';

const REPLICAS_PER_AGENT = 10;
const PROXIES = 4;
const CHANGES = 9;
const USAGE = { memoryBytes: 8e7, cpuSeconds: 1.5, eventLoopDelaySeconds: 0.001 };

export interface ControlPlaneCost {
  roundMs: number;
  /** From all agents, in one report period. */
  reportBytes: number;
  /** To all members, for one crash and its replacement. */
  changeBytes: number;
}

/** The real leader, with agents that exist only as their messages. */
export async function simulateControlPlane(replicas: number): Promise<ControlPlaneCost> {
  const settings = { adoptionMs: 0, probationMs: 0, nodeTimeoutMs: 600_000 };
  const leader = new Reconciler(
    settings,
    { downMs: 0 } as Transport,
    undefined,
    createLogger('error', () => {}),
  );
  let sentBytes = 0;

  function join(hello: MemberMessage): (crashOne?: boolean) => number {
    let told: { orders: ReplicaOrder[] } = { orders: [] };
    const send = (message: ControllerMessage): number => {
      if (message.type !== 'ack') sentBytes += packPlain(message).length;
      if (message.type === 'orders') told = message;
      else if (message.type === 'change' && message.of === 'orders') {
        told = applyChange(told, message.change) as typeof told;
      }
      return 0;
    };
    const handlers = leader.members.accept({
      send,
      close() {},
      abort() {},
      silentMs: 0,
      unsentBytes: 0,
      peerCan: () => true,
    });
    handlers.message(hello, EMPTY_BODY);
    return (crashOne) => {
      const running = {
        state: 'RUNNING',
        pid: 12345,
        message: '',
        ongoing: 3,
        waiting: 0,
        usage: USAGE,
      } as const;
      const reports = told.orders.map(
        ({ id }): ReplicaReport => ({ ...running, id, configured: { hash: shortHash(undefined) } }),
      );
      if (crashOne)
        Object.assign(reports[0] as ReplicaReport, { state: 'EXITED', exitReason: 'crashed' });
      const common = { type: 'report' as const, demand: [], series: [] };
      const report: AgentReport = { ...common, replicas: reports, draining: false, logs: [] };
      handlers.message(hello.type === 'agent' ? report : common, EMPTY_BODY);
      return packPlain(report).length;
    };
  }

  const agents = Array.from({ length: replicas / REPLICAS_PER_AGENT }, (_, index) =>
    join({
      type: 'agent',
      id: `a${index}`,
      epoch: 0,
      node: `n${index}`,
      resources: {},
      applications: [],
      orders: [],
    }),
  );
  for (let index = 0; index < PROXIES; index++)
    join({ type: 'proxy', id: `p${index}`, epoch: 0, applications: [] })();
  const reportAll = (): number => agents.reduce((bytes, report) => bytes + report(), 0);
  const surface = { apis: [], hasCall: true, hasFetch: false };
  const model = {
    name: 'Model',
    options: { replicas },
    dependencies: [],
    methods: [],
    surface,
    batches: [],
  };
  const manifest = { ingress: 'Model', deployments: [model] };
  const source = { kind: 'folder', path: '/srv/app', stamp: '' } as const;
  const { release } = makeRelease({
    routePrefix: '/',
    source,
    module: 'app.ts',
    args: {},
    manifest,
    overrides: [],
  });

  reportAll();
  leader.lead(1);
  await leader.operations.deploy('bench', release);
  const settle = async (): Promise<void> => {
    do {
      await sleep(50);
      reportAll();
    } while (leader.status().applications[0]?.deployments[0]?.status !== 'HEALTHY');
  };
  await settle();

  const [roundMs, changeBytes]: [number[], number[]] = [[], []];
  for (const report of agents.slice(0, CHANGES)) {
    leader.fleet.forgiveFailures('bench');
    sentBytes = 0;
    report(true);
    // Asking for the status runs the round that is due. Asking again runs none.
    const began = performance.now();
    leader.status();
    const between = performance.now();
    leader.status();
    roundMs.push(between - began - (performance.now() - between));
    await settle();
    changeBytes.push(sentBytes);
  }
  const reportBytes = reportAll();
  await leader.stop();
  return { roundMs: median(roundMs), reportBytes, changeBytes: median(changeBytes) };
}
