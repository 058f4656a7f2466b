import { metadataOf, numberAt, statusOf, textAt, valueAt, type JsonObject } from '@belay/core';
import { whyStale } from '../generation.ts';
import { shorten } from '../display.ts';
import { byPhase, definition, loadBalancer, service } from './infrastructure.ts';
import { job, pod } from './pods.ts';
import { daemonSet, deployment, replicaSet, statefulSet } from './rollouts.ts';
import { because, conditionOf, failed, pending, ready, type Readiness, type Rule } from './status.ts';

/** The groups of Kubernetes itself. A kind of theirs that has no rule and no Ready condition never gets one. */
const builtInGroup =
  /^([^.]*|(admissionregistration|apiserver|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

/** By `group/kind`. */
const rules = new Map<string, Rule>([
  ['/Namespace', byPhase(['Active'])],
  ['/Node', (object) => byCondition(object, 'Ready')],
  ['/PersistentVolume', byPhase(['Available', 'Bound'], 'Failed')],
  ['/PersistentVolumeClaim', byPhase(['Bound'], 'Lost')],
  ['/Pod', pod],
  ['/ReplicationController', replicaSet],
  ['/Service', service],
  ['apiextensions.k8s.io/CustomResourceDefinition', definition],
  ['apiregistration.k8s.io/APIService', (object) => byCondition(object, 'Available')],
  ['apps/DaemonSet', daemonSet],
  ['apps/Deployment', deployment],
  ['apps/ReplicaSet', replicaSet],
  ['apps/StatefulSet', statefulSet],
  ['batch/Job', job],
  ['networking.k8s.io/Ingress', loadBalancer],
]);

/**
 * Whether an object has become what its spec asks for. General rules come first, then its kind's own. `lacksConditions`
 * says that its kind cannot have any.
 */
export function readiness(object: JsonObject, lacksConditions = false): Readiness {
  const { deletionTimestamp, generation } = metadataOf(object);
  if (deletionTimestamp !== undefined) return pending('it is being deleted');
  const stale = whyStale(valueAt(object, 'status'), generation);
  if (stale !== undefined) return pending(`the status is stale: ${stale}`);

  // kstatus's two conditions, of which the first that is True decides.
  const abnormal = statusOf(object).conditions?.find(
    ({ type, status }) => (type === 'Reconciling' || type === 'Stalled') && status === 'True',
  );
  if (abnormal?.type === 'Reconciling') return pending(because('it is being reconciled', abnormal));
  if (abnormal !== undefined) {
    const behind = whyStale(abnormal, generation);
    return behind === undefined
      ? failed(because('its controller has stalled', abnormal))
      : pending(`the Stalled condition is stale: ${behind}`);
  }

  const [group, kind] = [groupOf(object), textAt(object, 'kind')];
  const rule = rules.get(`${group}/${kind}`);
  if (rule !== undefined) return rule(object);
  if (conditionOf(statusOf(object), 'Ready') !== undefined) return byCondition(object, 'Ready');
  if (lacksConditions || builtInGroup.test(group)) return ready(`the ${shorten(kind ?? 'object')} exists`);
  return hasBeenSeen(object)
    ? ready('its controller has seen it, and gives no Ready condition')
    : pending('it has no Ready condition yet');
}

/** Whether it matters to `readiness` that the object's kind cannot have conditions. */
export function dependsOnSchema(object: JsonObject): boolean {
  return readiness(object).state !== readiness(object, true).state;
}

function groupOf(object: JsonObject): string {
  return /^(.*)\//.exec(textAt(object, 'apiVersion') ?? '')?.[1] ?? '';
}

/** kstatus does not ask this, and so takes an object for ready before its controller has begun. */
function hasBeenSeen(object: JsonObject): boolean {
  const { generation } = metadataOf(object);
  const { conditions = [] } = statusOf(object);
  if (conditions.length === 0) return (numberAt(object, 'status', 'observedGeneration') ?? 0) > 0;
  // A definition may give conditions that are Unknown by default.
  return conditions.some((each) => each.status !== 'Unknown' && whyStale(each, generation) === undefined);
}

function byCondition(object: JsonObject, type: string): Readiness {
  const condition = conditionOf(statusOf(object), type);
  if (condition === undefined) return pending(`it has no ${type} condition yet`);
  const stale = whyStale(condition, metadataOf(object).generation);
  if (stale !== undefined) return pending(`the ${type} condition is stale: ${stale}`);
  const status = shorten(condition.status ?? 'Unknown');
  return status === 'True' ? ready(`${type} is True`) : pending(because(`${type} is ${status}`, condition));
}
