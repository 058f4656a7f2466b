import { eventually } from '../../harness/assertions.fixture.ts';
import type { TestRelease } from './release.fixture.ts';

export const configMap = (name: string, annotations = {}, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, annotations },
  data,
});

/** Fails a revision after all its objects have been applied. */
export const failingHook = configMap('Not_A_Name', {
  'helm.sh/hook': 'post-install,post-upgrade',
  'helm.sh/hook-weight': '9',
});

/** With no replicas, it is ready on a cluster that has no node. */
export function workload(kind: string, container = {}, spec = {}) {
  const labels = { app: kind };
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: 'main', image: 'none', ...container }] },
  };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name: 'web' },
    spec: { replicas: 0, selector: { matchLabels: labels }, template, ...spec },
  };
}

/** A kind of the namespace's own, which takes any fields. */
export function ropeKind(namespace: string) {
  const group = `${namespace}.belay.test`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    crd: {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `ropes.${group}` },
      spec: {
        group,
        scope: 'Namespaced',
        names: { kind: 'Rope', plural: 'ropes' },
        versions: [{ name: 'v1', served: true, storage: true, schema }],
      },
    },
    rope: (name: string, spec = {}) => ({
      apiVersion: `${group}/v1`,
      kind: 'Rope',
      metadata: { name },
      spec,
    }),
    path: `/apis/${group}/v1/namespaces/${namespace}/ropes`,
  };
}

export async function defineRopes(release: TestRelease) {
  const kind = ropeKind(release.namespace);
  await release.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', kind.crd);
  await eventually(() => release.api(kind.path));
  return kind;
}

/** A claim that goes when its owner does. */
export function claimOwnedBy(
  release: TestRelease,
  name: string,
  { apiVersion, kind, metadata }: Record<string, string> & { metadata: Record<string, string> },
) {
  return release.create('persistentvolumeclaims', {
    metadata: { name, ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  });
}
