// The objects of a generated chart. Each shows in its content what Helm was given.
import type { SeededRandom } from './seeded-random.ts';
import { file, type Tree } from './tree.ts';

/** On every hook, with the namespace as its value. */
export const hookLabel = 'differential.test/hook-in';
/** On every cluster-scoped object, with the namespace as its value. */
export const ownerLabel = 'differential.test/made-for';

export function object(type: string, name: string, fields: object = {}, metadata: object = {}): string {
  const [kind, apiVersion = 'v1'] = type.split(' ');
  const head = { apiVersion, kind, metadata: { name: `{{ .Chart.Name }}-${name}`, ...metadata } };
  return `---\n${JSON.stringify({ ...head, ...fields })}\n`;
}

export function configMap(name: string, data: object = {}, metadata: object = {}): string {
  return object('ConfigMap', name, { data }, metadata);
}

export function claim(name: string, metadata: object = {}): string {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return object('PersistentVolumeClaim', name, { spec }, metadata);
}

export function when(condition: string, template: string): string {
  return `{{ if ${condition} }}\n${template}{{ end }}\n`;
}

/** The chart's version, its values, and every file that it can see. A file in crds/ names its namespace, so it has no digest. */
export const inventory = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}-inventory
data:
  chart: {{ printf "%s %s" .Chart.Version .Chart.Description | quote }}
  values: {{ toJson .Values | quote }}
  greeting: {{ .Files.Get "files/greeting.txt" | quote }}
  {{- if .Values.abandoned }}
  abandoned: "yes"
  {{- end }}
  files: |
    {{- range $path, $_ := .Files.Glob "**" }}
    {{ $path }} {{ if not (hasPrefix "crds/" $path) }}{{ $.Files.Get $path | sha256sum | trunc 12 }}{{ end }}
    {{- end }}
`;

export function workload(edition: number): string {
  const labels = { app: 'web' };
  const env = [{ name: `ONLY_IN_${edition}`, value: '{{ .Values.colour }}' }];
  const containers = [{ name: 'web', image: `example.invalid/web:${edition}`, env }];
  const template = { metadata: { labels }, spec: { containers } };
  return (
    object('Deployment apps/v1', 'web', {
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    }) + object('Secret', 'key', { data: { key: '{{ .Values.colour | b64enc }}' } })
  );
}

export function role(name: string): string {
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
  return object('Role rbac.authorization.k8s.io/v1', name, { rules });
}

/** Custom kinds are cluster-wide, so each namespace has an API group of its own. */
export const groupOf = (namespace: string): string => `${namespace}.differential.test`;

export function crd(kind: string, namespace: string, edition: number): string {
  const [group, plural] = [groupOf(namespace), `${kind.toLowerCase()}s`];
  const openAPIV3Schema = {
    type: 'object',
    description: `edition ${edition}`,
    properties: { size: { type: 'integer' } },
  };
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }];
  return object(
    'CustomResourceDefinition apiextensions.k8s.io/v1',
    plural,
    { spec: { group, scope: 'Namespaced', names: { kind, plural }, versions } },
    { name: `${plural}.${group}`, labels: { [ownerLabel]: namespace } },
  );
}

const hookEvents = [
  'pre-install',
  'post-install',
  'pre-upgrade',
  'post-upgrade',
  'pre-install,pre-upgrade',
  'post-install,post-upgrade',
  'pre-delete,post-delete',
  'pre-rollback,post-rollback',
  'test',
];

const replacingPolicies = [
  undefined,
  'before-hook-creation',
  'hook-succeeded',
  'before-hook-creation,hook-succeeded',
  'hook-succeeded,hook-failed',
] as const;

/** One hook for about that share of `hookEvents`. They are ConfigMaps, which need no node. */
export function hooks(random: SeededRandom, edition: number, share: number): Tree {
  const chosen = hookEvents.filter((events) => random.chance(events, share));
  return Object.fromEntries(
    chosen.map((events) => {
      const name = events.replace(',', '-');
      // Under `hook-failed` alone the object stays, and Helm cannot run it a second time.
      const policies = events.includes(',')
        ? replacingPolicies
        : ([...replacingPolicies, 'hook-failed'] as const);
      const annotations = {
        'helm.sh/hook': events,
        'helm.sh/hook-weight': random.pick(`${name} weight`, [undefined, '-5', '0', '3', '10']),
        'helm.sh/hook-delete-policy': random.pick<string | undefined>(`${name} policy`, policies),
      };
      const data = { ran: `edition ${edition}, IsInstall {{ .Release.IsInstall }}` };
      const labels = { [hookLabel]: '{{ .Release.Namespace }}' };
      return [`templates/hooks/${name}.yaml`, file(configMap(`hook-${name}`, data, { annotations, labels }))];
    }),
  );
}
