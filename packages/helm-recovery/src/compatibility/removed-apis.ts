// When Kubernetes stopped serving each of its own APIs, the alpha and off-by-default ones included.
import { describeApi, groupOf, type ApiKind } from '../manifests/manifest.ts';

/** The minor versions of Kubernetes 1 for which the table is complete. */
export const knownMinors = { oldest: 16, newest: 38 } as const;

export interface Removal extends ApiKind {
  /** The first minor version that does not serve it. */
  readonly minor: number;
  /** The newest version that holds the same objects. Undefined if the kind ended. */
  readonly successor: string | undefined;
}

const admission = 'admissionregistration.k8s.io';
const flowControl = 'flowcontrol.apiserver.k8s.io';
const rbac = 'rbac.authorization.k8s.io';

const admissionPolicies = 'ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding';
const accessReviews =
  'LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview';
const devices = 'DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice';
const flows = 'FlowSchema PriorityLevelConfiguration';
const roles = 'ClusterRole ClusterRoleBinding Role RoleBinding';

/** The minor version, the API that it removed, the kinds, and their successor: a whole API, or a version of the same group. */
const rows: readonly (readonly [number, string, string, string?])[] = [
  [16, 'apps/v1beta1', 'ControllerRevision Deployment StatefulSet', 'v1'],
  [16, 'apps/v1beta2', 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet', 'v1'],
  [16, 'extensions/v1beta1', 'DaemonSet Deployment ReplicaSet', 'apps/v1'],
  [16, 'extensions/v1beta1', 'NetworkPolicy', 'networking.k8s.io/v1'],
  [16, 'extensions/v1beta1', 'PodSecurityPolicy', 'policy/v1beta1'],
  [17, 'discovery.k8s.io/v1alpha1', 'EndpointSlice', 'v1'],
  [19, 'auditregistration.k8s.io/v1alpha1', 'AuditSink'],
  [20, 'settings.k8s.io/v1alpha1', 'PodPreset'],
  [21, 'batch/v2alpha1', 'CronJob', 'v1'],
  [21, `${flowControl}/v1alpha1`, flows, 'v1'],
  [22, `${admission}/v1beta1`, 'MutatingWebhookConfiguration ValidatingWebhookConfiguration', 'v1'],
  [22, 'apiextensions.k8s.io/v1beta1', 'CustomResourceDefinition', 'v1'],
  [22, 'apiregistration.k8s.io/v1beta1', 'APIService', 'v1'],
  [22, 'authentication.k8s.io/v1beta1', 'TokenReview', 'v1'],
  [22, 'authorization.k8s.io/v1beta1', accessReviews, 'v1'],
  [22, 'certificates.k8s.io/v1beta1', 'CertificateSigningRequest', 'v1'],
  [22, 'coordination.k8s.io/v1beta1', 'Lease', 'v1'],
  [22, 'extensions/v1beta1', 'Ingress', 'networking.k8s.io/v1'],
  [22, 'networking.k8s.io/v1beta1', 'Ingress IngressClass', 'v1'],
  [22, `${rbac}/v1beta1`, roles, 'v1'],
  [22, 'scheduling.k8s.io/v1beta1', 'PriorityClass', 'v1'],
  [22, 'storage.k8s.io/v1beta1', 'CSIDriver CSINode StorageClass VolumeAttachment', 'v1'],
  [23, `${rbac}/v1alpha1`, roles, 'v1'],
  [23, 'scheduling.k8s.io/v1alpha1', 'PriorityClass', 'v1'],
  [23, 'storage.k8s.io/v1alpha1', 'VolumeAttachment', 'v1'],
  [24, 'node.k8s.io/v1alpha1', 'RuntimeClass', 'v1'],
  [24, 'storage.k8s.io/v1alpha1', 'CSIStorageCapacity', 'v1'],
  [25, 'autoscaling/v2beta1', 'HorizontalPodAutoscaler', 'v2'],
  [25, 'batch/v1beta1', 'CronJob', 'v1'],
  [25, 'discovery.k8s.io/v1beta1', 'EndpointSlice', 'v1'],
  [25, 'events.k8s.io/v1beta1', 'Event', 'v1'],
  [25, 'node.k8s.io/v1beta1', 'RuntimeClass', 'v1'],
  [25, 'policy/v1beta1', 'PodDisruptionBudget', 'v1'],
  [25, 'policy/v1beta1', 'PodSecurityPolicy'],
  [26, 'autoscaling/v2beta2', 'HorizontalPodAutoscaler', 'v2'],
  [26, `${flowControl}/v1beta1`, flows, 'v1'],
  [27, 'resource.k8s.io/v1alpha1', 'PodScheduling ResourceClass'],
  [27, 'resource.k8s.io/v1alpha1', 'ResourceClaim ResourceClaimTemplate', 'v1'],
  [27, 'storage.k8s.io/v1beta1', 'CSIStorageCapacity', 'v1'],
  [29, `${flowControl}/v1beta2`, flows, 'v1'],
  [29, 'networking.k8s.io/v1alpha1', 'ClusterCIDR'],
  [31, 'networking.k8s.io/v1alpha1', 'IPAddress ServiceCIDR', 'v1'],
  [31, 'resource.k8s.io/v1alpha2', 'PodSchedulingContext ResourceClass'],
  [31, 'resource.k8s.io/v1alpha2', 'ResourceClaimParameters ResourceClassParameters'],
  [31, 'resource.k8s.io/v1alpha2', 'ResourceClaim ResourceClaimTemplate ResourceSlice', 'v1'],
  [32, `${admission}/v1alpha1`, admissionPolicies, 'v1'],
  [32, 'authentication.k8s.io/v1alpha1', 'SelfSubjectReview', 'v1'],
  [32, 'coordination.k8s.io/v1alpha1', 'LeaseCandidate', 'v1beta1'],
  [32, `${flowControl}/v1beta3`, flows, 'v1'],
  [32, 'resource.k8s.io/v1alpha3', 'PodSchedulingContext'],
  [33, 'authentication.k8s.io/v1beta1', 'SelfSubjectReview', 'v1'],
  [34, `${admission}/v1beta1`, admissionPolicies, 'v1'],
  [34, 'resource.k8s.io/v1alpha3', devices, 'v1'],
  [35, 'certificates.k8s.io/v1alpha1', 'PodCertificateRequest', 'v1'],
  [35, 'storage.k8s.io/v1alpha1', 'VolumeAttributesClass', 'v1'],
  [35, 'storagemigration.k8s.io/v1alpha1', 'StorageVersionMigration', 'v1'],
  [36, 'scheduling.k8s.io/v1alpha1', 'Workload', 'v1beta1'],
  [37, 'certificates.k8s.io/v1alpha1', 'ClusterTrustBundle', 'v1'],
  [37, 'networking.k8s.io/v1beta1', 'IPAddress ServiceCIDR', 'v1'],
  [37, 'scheduling.k8s.io/v1alpha2', 'PodGroup Workload', 'v1beta1'],
  [37, 'storage.k8s.io/v1beta1', 'VolumeAttributesClass', 'v1'],
  [38, 'resource.k8s.io/v1beta1', devices, 'v1'],
];

/** Oldest first. */
export const removals: readonly Removal[] = rows.flatMap(([minor, apiVersion, kinds, next]) =>
  kinds.split(' ').map((kind) => {
    const successor = next?.includes('/') === false ? `${groupOf({ apiVersion, kind })}/${next}` : next;
    return { apiVersion, kind, minor, successor };
  }),
);

const byApi = new Map(removals.map((removal) => [describeApi(removal), removal]));

/** Undefined for an API that the newest known version serves, and for a custom resource. */
export function removalOf(api: ApiKind): Removal | undefined {
  return byApi.get(describeApi(api));
}

/** The later versions of a removed API that hold the same objects, newest first. Some were removed in their turn. */
export function successorsOf({ kind, minor, successor }: Removal): ApiKind[] {
  if (successor === undefined) return [];
  const between = removals.filter(
    (other) => other.kind === kind && other.successor === successor && other.minor > minor,
  );
  return [{ apiVersion: successor, kind }, ...between.toReversed()];
}
