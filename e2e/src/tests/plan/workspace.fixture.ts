import { gunzipSync, gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import type { HelmMajor } from '../../harness/helm.ts';
import { helmWorkspace } from '../../harness/workspace.fixture.ts';

/** Keeps its values in a ConfigMap; `password` adds a Secret, and `workload` a Pod that waits for a node. */
const chart = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
  'chart/values.yaml': 'preset: chart\n',
  'chart/templates/all.yaml': `
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {values: {{ toJson .Values | quote }}}
{{- if .Values.refused }}
immutable: sometimes
{{- end }}
{{- if .Values.password }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {password: {{ .Values.password | quote }}, salt: {{ randAlpha 12 }}}
{{- end }}
{{- if .Values.workload }}
---
apiVersion: v1
kind: Pod
metadata: {name: {{ .Release.Name }}}
spec: {containers: [{name: app, image: example.invalid/app}]}
{{- end }}
`,
};

/** A workspace with that chart in its folder, and with its namespace created. */
export async function chartWorkspace(major: HelmMajor = 4) {
  const workspace = await helmWorkspace({ onTestFinished }, major, { prefix: 'plan' });
  const { namespace, launch, api, patch } = workspace;
  const recordOf = async (name: string, revision: number) => {
    const secret = await api(`secrets/sh.helm.release.v1.${name}.v${revision}`);
    return {
      secret,
      body: JSON.parse(gunzipSync(Buffer.from(atob(secret.data.release), 'base64')).toString()),
    };
  };
  workspace.write(chart);
  await workspace.createNamespace();

  return {
    ...workspace,
    helm: async (...args: string[]) =>
      (await expectExit(0, launch('helm', [...args, '-n', namespace]).ended)).stdout,
    /** What the release's templates were given. */
    valuesOf: async (name: string) => JSON.parse((await api(`configmaps/${name}`)).data.values),
    /** `name.v1 deployed` for each record. */
    records: async (): Promise<string[]> =>
      (await api('secrets')).items.flatMap(
        ({ metadata: { labels } }: { metadata: { labels?: Record<string, string> } }) =>
          labels?.owner === 'helm' ? `${labels.name}.v${labels.version} ${labels.status}` : [],
      ),
    /** Leaves a first revision as a dead Helm, or an older cluster, would have. */
    editFirstRevision: async (name: string, { status = 'deployed', manifest = '' }) => {
      const { secret, body } = await recordOf(name, 1);
      const edited = { ...body, info: { ...body.info, status }, manifest: body.manifest + manifest };
      await patch(`secrets/${secret.metadata.name}`, {
        metadata: { labels: { status } },
        data: { release: btoa(gzipSync(JSON.stringify(edited)).toString('base64')) },
      });
    },
    makeReady: (name: string) =>
      patch(`pods/${name}/status`, {
        status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
      }),
  };
}
