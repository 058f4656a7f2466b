import { textAt, type JsonObject } from '@belay/core';
import {
  digestOf,
  identify,
  isCarrier,
  isWorkload,
  publishesRootAuthority,
  readBy,
  workloadKinds,
} from '../cluster/objects.ts';
import type { Site } from '../cluster/session.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import type { Delivery, Phase, Role } from '../rotation/phase.ts';
import { readWorkloadName, type WorkloadName } from '../schema/notation.ts';
import { carries } from '../x509/embedded.ts';
import { checkRestartable, describeWorkload, rollsByItself } from './rollout.ts';

/** Digests of objects, by name. */
export type Digests = Readonly<Record<string, string>>;

export interface Restart {
  readonly workload: WorkloadName;
  /** `listed` ones may trust by way of `kube-root-ca.crt`, so they wait for that. */
  readonly stage: Role | 'listed';
  /** Helm has rolled it already, after all that it reads had changed. */
  readonly rolled: boolean;
}

interface Carrier {
  readonly id: string;
  readonly namespace: string;
  readonly component: string;
  readonly role: Role;
}

const stages: readonly Restart['stage'][] = ['verifier', 'listed', 'presenter'];

export function componentsOf({ deliveries }: Phase): string[] {
  return [...new Set(deliveries.flatMap(({ place }) => ('component' in place ? place.component : [])))];
}

export function digestsOf(components: readonly string[], holdings: Holdings): Digests {
  return Object.fromEntries(
    components.flatMap((component) =>
      holdings
        .objectsOf(component)
        .filter((object) => isCarrier(object) || isWorkload(object))
        .map((object) => [identify(object, holdings.release(component).namespace), digestOf(object)]),
    ),
  );
}

/** The workloads whose pods a release's upgrade has begun to replace. */
export function rolledBy(component: string, holdings: Holdings, before: Digests): WorkloadName[] {
  const { namespace } = holdings.release(component);
  return holdings
    .objectsOf(component)
    .filter((object) => rollsByItself(object) && before[identify(object, namespace)] !== digestOf(object))
    .flatMap((object) => nameOf(object, namespace) ?? []);
}

/** What a phase restarts, in order and each once. Without `before`, it is a forecast from what is there now. */
export async function findRestarts(
  site: Site,
  phase: Phase,
  holdings: Holdings,
  before?: Digests,
): Promise<Restart[]> {
  // A signer's certificate is in bundles too, which this phase leaves alone. Its key tells where it is.
  const telling = phase.deliveries.filter(
    ({ role, pem }) => phase.trust || role === 'presenter' || pem.includes('PRIVATE KEY'),
  );
  const carriers = (before ? phase.deliveries : telling).flatMap((delivery) =>
    carriersOf(delivery, holdings, before),
  );
  const restarts: Restart[] = [];
  for (const namespace of new Set(carriers.map((carrier) => carrier.namespace))) {
    const lists = await Promise.all([...workloadKinds, 'Pod'].map((kind) => site.list(kind, namespace)));
    for (const live of lists.flat()) {
      const mounted = readBy(live);
      const read = carriers.filter(({ id }) => mounted.has(id));
      const workload = nameOf(live, namespace);
      if (read.length > 0 && !workload && !textAt(live, 'metadata', 'ownerReferences', 0, 'uid'))
        site.patience.warn(
          `${identify(live)} reads ${read[0]?.id} and has no owner to replace it: restart it yourself`,
        );
      if (read.length === 0 || workload === undefined) continue;
      checkRestartable(workload, live);
      const isRolledBy = ({ component }: Carrier): boolean =>
        before !== undefined &&
        rolledBy(component, holdings, before).map(describeWorkload).includes(identify(live));
      const stage = read.some(({ role }) => role === 'verifier') ? 'verifier' : 'presenter';
      restarts.push({ workload, stage, rolled: read.every(isRolledBy) });
    }
  }
  for (const { workload: text, role } of phase.restarts) {
    const workload = readWorkloadName(text);
    if (workload === undefined) continue;
    const live = await site.find(workload.kind, workload.namespace, workload.name);
    checkRestartable(workload, live);
    const stage = role === 'presenter' ? role : live && publishesRootAuthority(live) ? 'verifier' : 'listed';
    const mounts = restarts.find((found) => describeWorkload(found.workload) === describeWorkload(workload));
    restarts.push({ workload, stage, rolled: mounts?.rolled ?? false });
  }
  const ordered = restarts.toSorted((a, b) => stages.indexOf(a.stage) - stages.indexOf(b.stage));
  const names = ordered.map(({ workload }) => describeWorkload(workload));
  return ordered.filter(({ workload }, index) => names.indexOf(describeWorkload(workload)) === index);
}

function carriersOf(
  { place, pem, role }: Delivery,
  holdings: Holdings,
  before: Digests | undefined,
): Carrier[] {
  if ('file' in place) return [];
  const { component } = place;
  const { namespace } = holdings.release(component);
  const isCarrying = (object: JsonObject): boolean =>
    before === undefined
      ? carries(object, holdings.at(place) ?? '')
      : before[identify(object, namespace)] !== digestOf(object) && carries(object, pem);
  return holdings
    .objectsOf(component)
    .filter((object) => isCarrier(object) && isCarrying(object))
    .map((object) => ({
      id: identify(object, namespace),
      namespace: textAt(object, 'metadata', 'namespace') || namespace,
      component,
      role,
    }));
}

function nameOf(object: JsonObject, namespace: string): WorkloadName | undefined {
  const kind = workloadKinds.find((known) => known === object.kind);
  return (
    kind && {
      kind,
      namespace: textAt(object, 'metadata', 'namespace') || namespace,
      name: textAt(object, 'metadata', 'name') ?? '',
    }
  );
}
