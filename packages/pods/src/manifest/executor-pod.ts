import { asPod, BelayError, overlay, type JsonObject } from '@belay/core';
import { ownerMetadata, type BuiltInStep, type Start } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';
import { basePod, dropArgoContainers, mainOf } from './base-pod.ts';
import { executorContainer, runAsNonRoot } from './executor-container.ts';
import { executorTaskEnv } from './executor-input.ts';
import { withInputArtifacts } from './input-artifacts.ts';

/** The pod in which `belay-executor` runs a resource, Helm or HTTP step. With `acted`, it only resumes the wait. */
export function executorPod(owner: PodOwner, start: Start, step: BuiltInStep, acted: boolean): JsonObject {
  const settings = owner.settings();
  if (!settings.executor.image) {
    throw new BelayError('InvalidWorkflow', 'this step needs an executor pod, and no executor image is set', {
      remedy: 'Start the controller with --executor-image.',
    });
  }
  const { name = '', namespace = '', uid = '' } = owner.workflow.metadata;
  const { node, idempotencyKey, pod: request } = start;
  const [workflow, metadata] = [{ name, namespace, uid }, ownerMetadata(owner.workflow, owner.stored)];
  const env = executorTaskEnv({ format: 2, node, idempotencyKey, acted, step, workflow, metadata });
  const main = executorContainer(settings, {
    env: [{ name: 'HOME', value: '/tmp' }, ...env],
    volumeMounts: [{ name: 'belay-tmp', mountPath: '/tmp' }],
  });
  const volumes = [{ name: 'belay-tmp', emptyDir: {} }, ...request.volumes];
  const base = dropArgoContainers(basePod(owner, { ...start, pod: { ...request, volumes } }, main));
  const staged = withInputArtifacts(base, request.artifacts, settings);
  const pod = overlay(staged, { spec: { containers: [runAsNonRoot(staged, mainOf(staged) ?? main)] } });
  const hasToken = asPod(pod).spec?.automountServiceAccountToken !== false;
  return hasToken ? pod : withProjectedToken(pod, request.executorAccount);
}

/** The executor cannot work without a token, so its container alone gets one: that of `executor.serviceAccountName`. */
function withProjectedToken(pod: JsonObject, account: string | undefined): JsonObject {
  if (account === undefined) {
    const reason = 'executor.serviceAccountName must not be empty if automountServiceAccountToken is false';
    throw new BelayError('InvalidWorkflow', reason, {
      remedy: 'Name the account that the step should act as.',
    });
  }
  const sources = [
    { serviceAccountToken: { path: 'token' } },
    { configMap: { name: 'kube-root-ca.crt' } },
    { downwardAPI: { items: [{ path: 'namespace', fieldRef: { fieldPath: 'metadata.namespace' } }] } },
  ];
  const mountPath = '/var/run/secrets/kubernetes.io/serviceaccount';
  return overlay(pod, {
    spec: {
      serviceAccountName: account,
      volumes: [{ name: 'belay-token', projected: { sources } }],
      containers: [{ name: 'main', volumeMounts: [{ name: 'belay-token', mountPath, readOnly: true }] }],
    },
  });
}
