// Which objects carry a certificate, and which workloads read those. Pure.
import { createHash } from 'node:crypto';
import { goJson, listAt, objectAt, textAt, type JsonObject } from '@belay/core';
import { textsIn } from '../x509/embedded.ts';

export const workloadKinds = ['Deployment', 'DaemonSet', 'StatefulSet'] as const;

/** `Secret kube-system/tls` */
export function identify(object: JsonObject, namespace = ''): string {
  return `${textAt(object, 'kind')} ${textAt(object, 'metadata', 'namespace') || namespace}/${textAt(object, 'metadata', 'name')}`;
}

/** For a message: the first few of many. */
export function listOf(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  return distinct.slice(0, 3).join(', ') + (distinct.length > 3 ? ` and ${distinct.length - 3} more` : '');
}

export function isCarrier({ kind }: JsonObject): boolean {
  return kind === 'Secret' || kind === 'ConfigMap';
}

export function isWorkload({ kind }: JsonObject): boolean {
  return workloadKinds.some((known) => known === kind);
}

/** Of what makes pods differ: a carrier's data, or a workload's template. */
export function digestOf(object: JsonObject): string {
  const parts = [object.data, object.stringData, object.binaryData, objectAt(object, 'spec', 'template')];
  return createHash('sha256')
    .update(goJson(parts.map((part) => part ?? null)))
    .digest('hex');
}

/** The Secrets and ConfigMaps that a workload or a pod mounts, or has in its environment. */
export function readBy(object: JsonObject): Set<string> {
  const spec = objectAt(object, 'spec', 'template', 'spec') ?? objectAt(object, 'spec');
  const volumes = listAt(spec, 'volumes');
  const containers = [...listAt(spec, 'containers'), ...listAt(spec, 'initContainers')];
  const sources = [
    ...volumes,
    ...volumes.flatMap((volume) => listAt(volume, 'projected', 'sources')),
    ...containers.flatMap((container) => listAt(container, 'envFrom')),
    ...containers.flatMap((container) =>
      listAt(container, 'env').map((variable) => objectAt(variable, 'valueFrom')),
    ),
  ];
  const namespace = textAt(object, 'metadata', 'namespace');
  const named = (kind: string, field: string): string[] =>
    sources.flatMap((source) => {
      const reference = ['', 'Ref', 'KeyRef'].map((suffix) => objectAt(source, field + suffix)).find(Boolean);
      const name = textAt(reference, 'secretName') ?? textAt(reference, 'name');
      return name === undefined ? [] : `${kind} ${namespace}/${name}`;
    });
  return new Set([...named('Secret', 'secret'), ...named('ConfigMap', 'configMap')]);
}

/** Only the controller manager has this flag. */
export function publishesRootAuthority(workload: JsonObject): boolean {
  return textsIn(listAt(workload, 'spec', 'template', 'spec', 'containers')).some((text) =>
    text.includes('--root-ca-file'),
  );
}
