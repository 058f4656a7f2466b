import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { writeChart } from '../../harness/helm.ts';
import type { NodeCluster } from '../../harness/node/cluster.ts';

const image = 'localhost/api-server:1';

/** Helm writes Ingresses after workloads, so these are what is left to write when the API server stops. */
export const routes = 20;

/** An image of the API server, its flags, and a kubeconfig that reaches the cluster only through this port. */
export async function importApiServer(cluster: NodeCluster, port: number) {
  const { command, kubeconfig } = await cluster.secondApiServer(port);
  const [program, ...flags] = command;
  const folder = join(cluster.folder, 'api-server-image');
  // The program needs no library, but names a loader.
  for (const file of [program, '/lib64/ld-linux-x86-64.so.2', '/lib/ld-linux-aarch64.so.1'].filter(
    existsSync,
  ))
    cpSync(file, join(folder, file), { dereference: true });
  await cluster.importImage({ name: image, folder, config: { Entrypoint: [program] } });
  return { image, flags, kubeconfig };
}

/** An API server as a Helm chart. */
export async function selfHostedChart(cluster: NodeCluster) {
  const { flags, kubeconfig } = await importApiServer(cluster, 8443);
  const template = `
apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata:
  name: api-server
  labels: {part-of: api-server, edition: {{ .Values.edition }}}
spec:
  {{- if eq .Values.kind "Deployment" }}
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {part-of: api-server}
  template:
    metadata:
      labels: {part-of: api-server, edition: {{ .Values.edition }}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      volumes:
        - name: credentials
          hostPath: {path: ${JSON.stringify(cluster.folder)}}
      containers:
        - name: server
          image: ${image}
          args: ${JSON.stringify(flags)}
          volumeMounts:
            - {name: credentials, readOnly: true, mountPath: ${JSON.stringify(cluster.folder)}}
          readinessProbe:
            periodSeconds: 1
            httpGet: {scheme: HTTPS, port: 8443, path: /readyz}
{{- range $index := until ${routes} }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: route-{{ $index }}
  labels: {part-of: api-server, edition: {{ $.Values.edition }}}
spec:
  rules:
    - host: {{ $.Values.edition }}-{{ $index }}.example
{{- end }}
`;
  return { chart: await writeChart(cluster.folder, 'api-server', template), kubeconfig };
}
