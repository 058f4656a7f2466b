// Decides which workloads a phase restarts, and in which order. Pure.
import { asWorkload, metadataOf, type KubeObject, type Workload } from '@belay/core';
import {
  describeWorkload,
  isControllerManager,
  isSecretOrConfigMap,
  objectId,
  referencedConfig,
  workloadNameOf,
} from '../cluster/objects.ts';
import { refusal } from '../errors.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { PemRole, RotationPhase } from '../phases/phase.ts';
import type { WorkloadName } from '../schema/notation.ts';
import { containsPem } from '../x509/embedded.ts';
import { hasPrivateKey } from '../x509/pem.ts';
import { changedObjects, rolledWorkloads, type Digests } from './digests.ts';

export interface WorkloadRestart {
  readonly workload: WorkloadName;
  /** A `listed` workload may trust the authority through `kube-root-ca.crt`, so it waits until that is updated. */
  readonly stage: PemRole | 'listed';
  /** Whether Helm has rolled it already, after everything that it reads had changed. */
  readonly rolled: boolean;
}

/** A Secret or a ConfigMap that a phase changes. */
export interface ChangedConfig {
  readonly id: string;
  readonly namespace: string;
  readonly role: PemRole;
  /** The workloads that the same upgrade has rolled, by `objectId`. */
  readonly rolled: readonly string[];
}

/** A workload under `restart` in the plan. `live` is undefined if it does not exist. */
export interface ListedWorkload {
  readonly workload: WorkloadName;
  readonly role: PemRole;
  readonly live: KubeObject | undefined;
}

const stages: readonly WorkloadRestart['stage'][] = ['verifier', 'listed', 'presenter'];

/** With `before`, what a phase has changed since then. Without it, a prediction from where the old PEM is. */
export function changedConfig(
  phase: RotationPhase,
  snapshot: PlanSnapshot,
  before?: Digests,
): ChangedConfig[] {
  return phase.deliveries.flatMap(({ location, pem, role }) => {
    // A signer's old certificate is also in bundles that this phase leaves alone, so only its key can locate it.
    const isLocatable =
      before || phase.trust || phase.signingKey || role === 'presenter' || hasPrivateKey(pem);
    if ('file' in location || !isLocatable) return [];
    const { component } = location;
    const { namespace } = snapshot.release(component);
    const objects = before ? changedObjects(component, snapshot, before) : snapshot.objectsOf(component);
    const rolled = before ? rolledWorkloads(component, snapshot, before).map(describeWorkload) : [];
    return objects
      .filter(isSecretOrConfigMap)
      .filter((object) => containsPem(object, before ? pem : (snapshot.pemAt(location) ?? '')))
      .map((object) => ({
        id: objectId(object, namespace),
        namespace: metadataOf(object).namespace || namespace,
        role,
        rolled,
      }));
  });
}

/** Each workload once, at its earliest stage. `nearby` are the workloads and pods in the namespaces of `changed`. */
export function orderRestarts(
  changed: readonly ChangedConfig[],
  nearby: readonly KubeObject[],
  listed: readonly ListedWorkload[],
  warn: (warning: string) => void,
): WorkloadRestart[] {
  const restarts: WorkloadRestart[] = [];
  const first = (workload: WorkloadName): WorkloadRestart | undefined =>
    restarts.find((found) => describeWorkload(found.workload) === describeWorkload(workload));
  for (const live of nearby) {
    const referenced = referencedConfig(live);
    const read = changed.filter(({ id }) => referenced.has(id));
    const workload = workloadNameOf(live);
    if (read.length === 0) continue;
    if (workload !== undefined) {
      expectRestartable(workload, live);
      const stage = read.some(({ role }) => role === 'verifier') ? 'verifier' : 'presenter';
      restarts.push({ workload, stage, rolled: read.every(({ rolled }) => rolled.includes(objectId(live))) });
    } else if (!live.metadata.ownerReferences?.length)
      warn(`${objectId(live)} reads ${read[0]?.id} and has no owner to replace it: restart it yourself`);
  }
  for (const { workload, role, live } of listed) {
    // The controller manager writes `kube-root-ca.crt`, so it cannot wait for that.
    const publishesBundle = isControllerManager(expectRestartable(workload, live));
    const stage = role === 'presenter' || publishesBundle ? role : 'listed';
    restarts.push({ workload, stage, rolled: first(workload)?.rolled ?? false });
  }
  restarts.sort((a, b) => stages.indexOf(a.stage) - stages.indexOf(b.stage));
  return restarts.filter((restart) => first(restart.workload) === restart);
}

/** Refuses a workload whose pods a change of its template would not all replace. */
function expectRestartable(name: WorkloadName, live: KubeObject | undefined): Workload {
  const object = describeWorkload(name);
  if (live === undefined) throw refusal(object, 'it does not exist', "Check 'restart' in the plan.");
  const workload = asWorkload(live);
  if (workload.spec?.paused) throw refusal(object, 'it is paused, so it would not restart', 'Resume it.');
  const partition = workload.spec?.updateStrategy?.rollingUpdate?.partition ?? 0;
  if (partition <= 0) return workload;
  const remedy = 'Finish its staged update, and set the partition to 0.';
  throw refusal(object, `its partition of ${partition} would keep pods from restarting`, remedy);
}
