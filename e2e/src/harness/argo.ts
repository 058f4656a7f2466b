// Runs a real Argo Workflows controller, which the user supplies, for comparison.
import { cp } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { stringifyJson, type JsonObject } from '@belay/core';
import type { Running } from './command.ts';
import type { NodeCluster } from './node/cluster.ts';

/** Holds static builds of `workflow-controller` and `argoexec`. */
export const argoFolder = process.env.ARGO_FOLDER
  ? resolve(process.env.INIT_CWD ?? '', process.env.ARGO_FOLDER)
  : undefined;

const image = 'localhost/argoexec:1';

/** Imports Argo's executor image, and adds the CRDs that Argo needs and Belay does not. */
export async function installArgo(cluster: NodeCluster, folder: string): Promise<void> {
  const root = join(cluster.folder, 'argoexec');
  await cluster.run(['cp', '--archive', join(cluster.folder, 'busybox'), root]);
  await cp(join(folder, 'argoexec'), join(root, 'bin/argoexec'));
  await cluster.importImage({ name: image, folder: root, config: { Entrypoint: ['argoexec'] } });
  const items = ['WorkflowTaskSet', 'WorkflowArtifactGCTask'].map(definitionOf);
  await cluster.kubectl(['apply', '-f', '-'], stringifyJson({ apiVersion: 'v1', kind: 'List', items }));
  await cluster.kubectl(['wait', 'crd', '--all', '--for=condition=Established']);
}

function definitionOf(kind: string): JsonObject {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1alpha1', served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.argoproj.io` },
    spec: { group: 'argoproj.io', scope: 'Namespaced', names: { kind, plural }, versions },
  };
}

/** Only one Argo can run at a time. `isTuned` gives it its shortest sensible delays, and Belay's request rate. */
export async function startArgo(
  cluster: NodeCluster,
  folder: string,
  { isTuned, settings }: { isTuned: boolean; settings: JsonObject },
): Promise<Running> {
  const executor = { env: isTuned ? [{ name: 'RESOURCE_STATE_CHECK_INTERVAL', value: '1s' }] : [] };
  const data = { config: stringifyJson({ ...settings, executor }) };
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argo' }, data };
  await cluster.kubectl(['apply', '-f', '-'], stringifyJson(configMap));
  const flags = [
    '--configmap=argo',
    `--executor-image=${image}`,
    '--loglevel=warn',
    ...(isTuned ? ['--qps=500', '--burst=500'] : []),
  ];
  const env = {
    LEADER_ELECTION_DISABLE: 'true',
    DEFAULT_REQUEUE_TIME: isTuned ? '1s' : undefined,
  };
  return cluster.start([join(folder, 'workflow-controller'), ...flags], { env });
}
