import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { KubeClient, loadAccess } from '@belay/kube';
import { inject, onTestFinished } from 'vitest';
import { scratchFolder, start, uniqueName } from '../../harness/belay.fixture.ts';
import { helmEnvironment } from '../../harness/helm.ts';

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

/** A folder with a chart, a namespace, and a Helm whose files all stay in that folder. */
export async function helmBench(major: 3 | 4 = 4) {
  const folder = scratchFolder();
  const namespace = uniqueName('plan');
  const kubeconfig = inject('kubeconfig');
  const client = new KubeClient(await loadAccess({ kubeconfig }));
  onTestFinished(() => client.close());
  const env = await helmEnvironment(major, folder);
  const write = (files: Record<string, string>) => {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
  };
  /** A path with no leading slash is in the namespace. */
  const api = async (path: string, method?: 'POST' | 'PUT' | 'PATCH' | 'DELETE', body?: object) => {
    const reply = await client.request({
      path: path.startsWith('/') ? path : `/api/v1/namespaces/${namespace}/${path}`,
      method,
      body: body && JSON.parse(JSON.stringify(body)),
      ...(method === 'PATCH' && { contentType: 'application/merge-patch+json' }),
    });
    return JSON.parse(JSON.stringify(reply));
  };
  const recordOf = async (name: string, revision: number) => {
    const secret = await api(`secrets/sh.helm.release.v1.${name}.v${revision}`);
    return {
      secret,
      body: JSON.parse(gunzipSync(Buffer.from(atob(secret.data.release), 'base64')).toString()),
    };
  };
  write(chart);
  await api('/api/v1/namespaces', 'POST', { metadata: { name: namespace } });

  return {
    folder,
    namespace,
    launch: { kubeconfig, env },
    write,
    api,
    helm: async (...args: string[]) => {
      const ended = await start('helm', [...args, '-n', namespace], { kubeconfig, env, cwd: folder }).ended;
      if (ended.status !== 0) throw new Error(ended.stderr);
      return ended.stdout;
    },
    /** What the release's templates were given. */
    valuesOf: async (name: string) => JSON.parse((await api(`configmaps/${name}`)).data.values),
    /** `name.v1 deployed` for each record. */
    records: async (): Promise<string[]> =>
      (await api('secrets')).items.flatMap(
        ({ metadata: { labels } }: { metadata: { labels?: Record<string, string> } }) =>
          labels?.owner === 'helm' ? `${labels.name}.v${labels.version} ${labels.status}` : [],
      ),
    /** Leaves a first revision as a dead Helm, or an older cluster, would have. */
    spoil: async (name: string, { status = 'deployed', manifest = '' }) => {
      const { secret, body } = await recordOf(name, 1);
      const spoilt = { ...body, info: { ...body.info, status }, manifest: body.manifest + manifest };
      await api(`secrets/${secret.metadata.name}`, 'PATCH', {
        metadata: { labels: { status } },
        data: { release: btoa(gzipSync(JSON.stringify(spoilt)).toString('base64')) },
      });
    },
    makeReady: (name: string) =>
      api(`pods/${name}/status`, 'PATCH', {
        status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
      }),
  };
}
