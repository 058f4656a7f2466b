import { metadataOf, statusOf, textAt, valueAt, type JsonObject } from '@belay/core';
import { whyStale } from '../generation.ts';
import { shorten } from '../display.ts';
import { byPhase, definition, loadBalancer, service } from './infrastructure.ts';
import { job, pod } from './pods.ts';
import { daemonSet, deployment, replicaSet, statefulSet } from './rollouts.ts';
import { because, conditionOf, failed, pending, ready, type Readiness, type Rule } from './status.ts';

/** Kinds with nothing to wait for, by API group. */
const readyOnCreation: Readonly<Record<string, readonly string[]>> = {
  '': [
    'ConfigMap',
    'Endpoints',
    'Event',
    'LimitRange',
    'PodTemplate',
    'ResourceQuota',
    'Secret',
    'ServiceAccount',
  ],
  'admissionregistration.k8s.io': [
    'MutatingAdmissionPolicy',
    'MutatingAdmissionPolicyBinding',
    'MutatingWebhookConfiguration',
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
    'ValidatingWebhookConfiguration',
  ],
  apps: ['ControllerRevision'],
  batch: ['CronJob'],
  'coordination.k8s.io': ['Lease'],
  'discovery.k8s.io': ['EndpointSlice'],
  'events.k8s.io': ['Event'],
  'flowcontrol.apiserver.k8s.io': ['FlowSchema', 'PriorityLevelConfiguration'],
  'networking.k8s.io': ['IngressClass', 'IPAddress', 'NetworkPolicy'],
  'node.k8s.io': ['RuntimeClass'],
  policy: ['PodDisruptionBudget', 'PodSecurityPolicy'],
  'rbac.authorization.k8s.io': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  'resource.k8s.io': ['DeviceClass', 'ResourceClaimTemplate', 'ResourceSlice'],
  'scheduling.k8s.io': ['PriorityClass'],
  'storage.k8s.io': ['CSIDriver', 'CSINode', 'CSIStorageCapacity', 'StorageClass', 'VolumeAttributesClass'],
};

/** By `group/kind`. */
const rules = new Map<string, Rule>([
  ['/Namespace', byPhase(['Active'])],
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
  ...Object.entries(readyOnCreation).flatMap(([group, kinds]) =>
    kinds.map((kind): [string, Rule] => [`${group}/${kind}`, () => ready(`the ${kind} exists`)]),
  ),
]);

/** Whether an object has become what its spec asks for. General rules come first, then its kind's own. */
export function readiness(object: JsonObject): Readiness {
  const { deletionTimestamp, generation } = metadataOf(object);
  if (deletionTimestamp !== undefined) return pending('it is being deleted');
  const stale = whyStale(valueAt(object, 'status'), generation);
  if (stale !== undefined) return pending(`the status is stale: ${stale}`);

  const group = /^(.*)\//.exec(textAt(object, 'apiVersion') ?? '')?.[1] ?? '';
  return (rules.get(`${group}/${textAt(object, 'kind')}`) ?? anyKind)(object);
}

/** Operators that give up say so with a Stalled condition. */
function anyKind(object: JsonObject): Readiness {
  const verdict = byCondition(object, 'Ready');
  const stalled = conditionOf(statusOf(object), 'Stalled', 'True');
  const gaveUp = stalled !== undefined && whyStale(stalled, metadataOf(object).generation) === undefined;
  return gaveUp && verdict.state !== 'ready'
    ? failed(because('its controller has stalled', stalled))
    : verdict;
}

function byCondition(object: JsonObject, type: string): Readiness {
  const condition = conditionOf(statusOf(object), type);
  if (condition === undefined) return pending(`it has no ${type} condition yet`);
  const stale = whyStale(condition, metadataOf(object).generation);
  if (stale !== undefined) return pending(`the ${type} condition is stale: ${stale}`);
  const status = shorten(condition.status ?? 'Unknown');
  return status === 'True' ? ready(`${type} is True`) : pending(because(`${type} is ${status}`, condition));
}
