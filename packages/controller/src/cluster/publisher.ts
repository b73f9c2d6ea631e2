import { ChangeFinder } from '@troupe/protocol/control/changes';
import type { BuildRoute, Instruction, ReplicaOrder } from '@troupe/protocol/control/messages';
import type { IngressRoute } from '@troupe/protocol/control/routes';
import { routesNeededBy } from '@troupe/protocol/control/routes';
import type { Outcome } from '../decide/reconcile.js';
import { ApplicationRouting, prefixesHeld } from '../decide/routing.js';
import { byApplication } from '../decide/world.js';
import { emptyRecord } from '../desired/changes.js';
import { toSharedForm } from '../desired/shared-form.js';
import type { Fleet } from './fleet.js';
import type { MemberState } from './members.js';

function areSame(these: readonly unknown[], those: readonly unknown[]): boolean {
  return these.length === those.length && these.every((item, at) => item === those[at]);
}

/** Tells each member what concerns it, and only when that has changed. */
export class Publisher {
  /** Equal routes keep their identity from round to round, so a change is one comparison to find. */
  #interned = new Map<string, unknown>();

  constructor(
    private readonly fleet: Fleet,
    /** Agents keep a copy of the records only where there is a store that could lose them. */
    private readonly shareRecords: boolean,
  ) {}

  publish(members: Iterable<MemberState>, epoch: number, { records, world, waits }: Outcome): void {
    const earlier = this.#interned;
    this.#interned = new Map();
    const intern = <Value>(value: Value, text: string): Value => {
      const kept = (earlier.get(text) ?? value) as Value;
      this.#interned.set(text, kept);
      return kept;
    };

    const replicas = byApplication(world);
    const routings = new Map<string, ApplicationRouting>();
    const ingresses: IngressRoute[] = [];
    const held = new Set(records.flatMap(prefixesHeld));
    for (const record of records) {
      const routing = new ApplicationRouting(record, replicas.get(record.name) ?? [], world);
      routings.set(record.name, routing);
      const ingress = routing.ingress(
        waits.some((wait) => wait.noRoom && wait.application === record.name),
      );
      if (!ingress) continue;
      // An application that never deployed is routed only so that its callers are told why. It
      // must not hide one that has taken its prefix since.
      if (!record.current && !record.next && held.has(ingress.routePrefix)) continue;
      // A release's id stands for its surface, which may be large.
      const canary = ingress.canary && { ...ingress.canary, surface: 0 };
      ingresses.push(intern(ingress, JSON.stringify({ ...ingress, surface: 0, canary })));
    }

    const routes = new Map<string, BuildRoute>();
    const routesFor = ({ application, build, spec }: ReplicaOrder): BuildRoute[] =>
      routesNeededBy(spec).map((deployment) => {
        const key = `${application}/${build.id}/${deployment}`;
        if (!routes.has(key)) {
          const routing =
            routings.get(application) ??
            new ApplicationRouting(
              emptyRecord(application),
              replicas.get(application) ?? [],
              world,
            );
          const route = routing.forBuild(build.id, deployment, spec);
          routes.set(key, intern(route, JSON.stringify(route)));
        }
        return routes.get(key) as BuildRoute;
      });

    const applications = records.map(toSharedForm);
    const changes = new ChangeFinder();
    for (const member of members) {
      const tell = (instruction: Instruction, content: readonly unknown[]): void => {
        const { type } = instruction;
        const told = member.told[type];
        if (told && areSame(told.content, content)) return;
        member.told[type] = { instruction, content };
        if (told && member.can('changes')) {
          const change = changes.between(told.instruction, instruction);
          member.link?.send({ type: 'change', of: type, change, epoch });
        } else member.link?.send({ ...instruction, epoch });
      };
      if (member.role === 'proxy') {
        tell({ type: 'ingresses', ingresses }, ingresses);
        continue;
      }
      const orders = this.fleet.onAgent(member.hello.id).map(({ order }) => order);
      const needed = [...new Set(orders.flatMap(routesFor))];
      if (this.shareRecords) tell({ type: 'applications', applications }, records);
      // Routes before orders: a replica's handles must work from its first line.
      tell({ type: 'routes', routes: needed }, needed);
      tell({ type: 'orders', orders }, orders);
    }
  }
}
