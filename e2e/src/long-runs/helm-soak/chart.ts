import { isKubeObject, listAt, numberAt, textAt, type KubeObject } from '@belay/core';
import type { KubeClient } from '@belay/kube';

const settings = 12;

const header = (apiVersion: string, kind: string, name: string): string => `---
apiVersion: ${apiVersion}
kind: ${kind}
metadata:
  name: {{ $.Release.Name }}-${name}
  labels: {release: {{ $.Release.Name }}, edition: "{{ $.Values.edition }}"}`;

/** A marker shows whether Helm ran a revision as an install or an upgrade. It outlasts editions, so it has its own label. */
const marker = (name: string, annotations = ''): string => `---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-${name}
  labels: {trace: {{ .Release.Name }}}
  annotations: {${annotations}}`;

/** Each edition changes every object, adds a claim, and swaps one ConfigMap for another. */
export const template = `
{{- range $index := until ${settings} }}
${header('v1', 'ConfigMap', 'settings-{{ $index }}')}
data: {edition: "{{ $.Values.edition }}"}
{{- end }}
${header('v1', 'ConfigMap', 'only-{{ .Values.edition }}')}
data: {edition: "{{ .Values.edition }}"}
${header('v1', 'ConfigMap', 'hook')}
  annotations: {helm.sh/hook: "post-install,post-upgrade"}
data: {edition: "{{ .Values.edition }}"}
${['pre-install', 'post-install', 'pre-upgrade'].map((hook) => marker(hook, `helm.sh/hook: ${hook}`)).join('\n')}
{{- if .Release.IsInstall }}
${marker('is-install')}
{{- end }}
${header('v1', 'Secret', 'key')}
stringData: {edition: "{{ .Values.edition }}"}
{{- range $index := until (int .Values.edition) }}
${header('v1', 'PersistentVolumeClaim', 'data-{{ $index }}')}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
{{- end }}
${header('apps/v1', 'Deployment', 'web')}
spec:
  replicas: 0
  minReadySeconds: {{ .Values.edition }}
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec: {containers: [{name: web, image: example.invalid/web:1}]}
`;

interface ObjectKind {
  readonly path: string;
  readonly namesIn: (edition: number) => string[];
  /** The edition, by the object's content. */
  readonly editionOf: (object: KubeObject) => string | number | undefined;
}

const numbered = (stem: string, length: number): string[] =>
  Array.from({ length }, (_, index) => `${stem}-${index}`);

const claims: ObjectKind = {
  path: 'api/v1/persistentvolumeclaims',
  namesIn: (edition) => numbered('data', edition),
  editionOf: (object) => object.metadata.labels?.edition,
};

const kinds: readonly ObjectKind[] = [
  claims,
  {
    path: 'api/v1/configmaps',
    namesIn: (edition) => [...numbered('settings', settings), `only-${edition}`, 'hook'],
    editionOf: (object) => textAt(object, 'data', 'edition'),
  },
  {
    path: 'api/v1/secrets',
    namesIn: () => ['key'],
    editionOf: (object) => atob(textAt(object, 'data', 'edition') ?? ''),
  },
  {
    path: 'apis/apps/v1/deployments',
    namesIn: () => ['web'],
    editionOf: (object) => numberAt(object, 'spec', 'minReadySeconds'),
  },
];

/** Every way in which the release's objects are not those of that edition. */
export async function wrongObjects(client: KubeClient, release: string, edition: number): Promise<string[]> {
  const wrong: string[] = [];
  for (const kind of kinds) {
    const found = await liveObjects(client, release, kind);
    for (const name of kind.namesIn(edition)) {
      const object = found.get(name);
      if (object === undefined) wrong.push(`${name} is missing`);
      else if (Number(kind.editionOf(object)) !== edition) wrong.push(`${name} has other content`);
      found.delete(name);
    }
    wrong.push(...[...found.keys()].map((name) => `${name} should be gone`));
  }
  return wrong;
}

/** Every way in which the release is not one that was installed and then, perhaps, upgraded. */
export async function wrongMarkers(
  client: KubeClient,
  release: string,
  { upgraded }: { readonly upgraded: boolean },
): Promise<string[]> {
  const found = await liveObjects(client, release, { path: 'api/v1/configmaps' }, 'trace');
  const wanted = ['pre-install', 'post-install', upgraded ? 'pre-upgrade' : 'is-install'];
  return [
    ...wanted.filter((name) => !found.has(name)).map((name) => `${name} is missing`),
    ...[...found.keys()].filter((name) => !wanted.includes(name)).map((name) => `${name} should not exist`),
  ];
}

export async function claimUids(client: KubeClient, release: string): Promise<string[]> {
  const found = await liveObjects(client, release, claims);
  return [...found.values()].flatMap((claim) => claim.metadata.uid ?? []);
}

/** By their names without the release's. One that is being deleted counts as gone. */
async function liveObjects(
  client: KubeClient,
  release: string,
  { path }: Pick<ObjectKind, 'path'>,
  label = 'release',
): Promise<Map<string, KubeObject>> {
  const list = await client.request({ path: `/${path}`, query: { labelSelector: `${label}=${release}` } });
  const objects = listAt(list, 'items')
    .filter(isKubeObject)
    .filter((object) => object.metadata.deletionTimestamp === undefined);
  return new Map(objects.map((object) => [object.metadata.name?.slice(release.length + 1) ?? '', object]));
}
