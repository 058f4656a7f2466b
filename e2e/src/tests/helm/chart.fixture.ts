import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const objects = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  message: {{ .Values.message | quote }}
  chart: {{ .Chart.Version | quote }}
{{- range .Values.claims }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ . }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Mi}
{{- end }}
{{- range .Values.objects }}
---
{{ toYaml . }}
{{- end }}
`;

// The gate is a hook Job that no controller manages, so Helm waits for it until the test sets its status. In an
// install `.Release.Revision` is always 1, so the template counts the release's records instead.
const gate = `
{{- with .Values.gate }}
{{- $revision := $.Release.Revision }}
{{- range $kind := ternary (list "Secret" "ConfigMap") list $.Release.IsInstall }}
{{- range (lookup "v1" $kind $.Release.Namespace "").items }}
{{- if hasPrefix "sh.helm.release.v1.web." .metadata.name }}{{ $revision = add1 $revision }}{{ end }}
{{- end }}
{{- end }}
{{- if or (not .revision) (eq (int .revision) (int $revision)) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: gate
  annotations:
    helm.sh/hook: {{ .hook }}
    {{- with .policy }}
    helm.sh/hook-delete-policy: {{ . }}
    {{- end }}
spec:
  managedBy: belay.test/by-hand
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: none}]
{{- end }}
{{- end }}
`;

/** A ConfigMap with `message`, a claim for each of `claims`, any other `objects`, and a hook that holds Helm up. */
export function writeChart(folder: string, version = '1.0.0', more: Record<string, string> = {}) {
  const files = {
    'Chart.yaml': `apiVersion: v2\nname: shop\nversion: ${version}\n`,
    'values.yaml': 'message: default\n',
    'templates/objects.yaml': objects,
    'templates/gate.yaml': gate,
    ...more,
  };
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Flags that hold Helm up after it has applied this revision, and let any other through. */
export function gateAt(revision: number, hook = 'post-install\\,post-upgrade') {
  return [`--set=gate.revision=${revision},gate.hook=${hook}`];
}

export function withObjects(...list: readonly object[]) {
  return `--set-json=objects=${JSON.stringify(list)}`;
}

/** The API server refuses it, after the objects before it have been applied. */
export const invalidService = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'broken' },
  spec: { ports: [{ port: 99_999 }] },
};
