// Reads Kubernetes objects, whether live or rendered by a chart. Pure.
import {
  asPod,
  asWorkload,
  listAt,
  metadataOf,
  objectAt,
  textAt,
  textsIn,
  wellTyped,
  type Described,
  type JsonObject,
  type KubeObject,
  type Workload,
} from '@belay/core';
import type { WorkloadName } from '../schema/notation.ts';

export const workloadKinds = ['Deployment', 'DaemonSet', 'StatefulSet'] as const;

/** Such as `Secret kube-system/tls`. `fallback` is the namespace of an object that names none. */
export function objectId(object: JsonObject, fallback = ''): string {
  const { namespace, name } = metadataOf(object);
  return `${textAt(object, 'kind')} ${namespace || fallback}/${name}`;
}

/** For a message: as `objectId`, but without a slash where there is no namespace. */
export function describeObject(object: JsonObject): string {
  return objectId(object).replace(' /', ' ');
}

export function describeWorkload({ kind, namespace, name }: WorkloadName): string {
  return `${kind} ${namespace}/${name}`;
}

/** Undefined for an object of any other kind. */
export function workloadNameOf(object: JsonObject, fallback = ''): WorkloadName | undefined {
  const kind = workloadKinds.find((known) => known === object.kind);
  const { namespace, name = '' } = metadataOf(object);
  return kind && { kind, namespace: namespace || fallback, name };
}

export function isSecretOrConfigMap({ kind }: JsonObject): boolean {
  return kind === 'Secret' || kind === 'ConfigMap';
}

export function isJobOrPod({ kind }: JsonObject): boolean {
  return kind === 'Job' || kind === 'Pod';
}

/** Whether a change of its pod template replaces its pods. */
export function rollsAutomatically(workload: JsonObject): boolean {
  return asWorkload(workload).spec?.updateStrategy?.type !== 'OnDelete';
}

/** The ids of the Secrets and ConfigMaps that a workload or a pod mounts, or has in its environment. */
export function referencedConfig(object: JsonObject): Set<string> {
  const spec = asWorkload(object).spec?.template?.spec ?? asPod(object).spec;
  const { volumes = [], containers = [], initContainers = [] } = spec ?? {};
  const sources = [
    ...volumes,
    ...volumes.flatMap((volume) => listAt(volume, 'projected', 'sources')),
    ...[...containers, ...initContainers].flatMap(({ envFrom = [], env = [] }) => [
      ...envFrom,
      ...env.map(({ valueFrom }) => valueFrom),
    ]),
  ];
  const named = (kind: string, field: string): string[] =>
    sources.flatMap((source) => {
      const reference = ['', 'Ref', 'KeyRef'].map((suffix) => objectAt(source, field + suffix)).find(Boolean);
      const name = textAt(reference, 'secretName') ?? textAt(reference, 'name');
      return name === undefined ? [] : `${kind} ${metadataOf(object).namespace}/${name}`;
    });
  return new Set([...named('Secret', 'secret'), ...named('ConfigMap', 'configMap')]);
}

/** Only the controller manager has this flag. */
export function isControllerManager(workload: Workload): boolean {
  const containers = workload.spec?.template?.spec?.containers ?? [];
  return textsIn(containers).some((text) => text.includes('--root-ca-file'));
}

/** Without the fields that the API server, its controllers and Helm maintain. */
export function withoutServerFields(object: JsonObject): JsonObject {
  const { name, namespace, ...metadata } = metadataOf(object);
  const labels = { ...metadata.labels, 'app.kubernetes.io/managed-by': undefined };
  const annotations = {
    ...metadata.annotations,
    'kubectl.kubernetes.io/last-applied-configuration': undefined,
    'deprecated.daemonset.template.generation': undefined,
  };
  const aggregated = object.aggregationRule ? { rules: undefined } : {};
  return { ...object, ...aggregated, metadata: { name, namespace, labels, annotations }, status: undefined };
}

const serviceFields = { selector: 'stringMap', ports: [{ name: 'string', port: 'int32' }] } as const;

export function serviceSpec(service: KubeObject | undefined): Described<typeof serviceFields> {
  return wellTyped(serviceFields, service?.spec) ?? {};
}
