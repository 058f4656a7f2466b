import { asPod, BelayError, overlay, type JsonObject } from '@belay/core';
import { clusterOfStep, ownerMetadata, type Artifact, type BuiltInStep, type Start } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';
import { newReportKey, reportKeyVariable } from '../results/report.ts';
import { basePod, containerOf, dropArgoContainers } from './base-pod.ts';
import { executorContainer, runAsNonRoot } from './executor-container.ts';
import { taskFields } from './executor-input.ts';
import { withInitContainer } from './init-container.ts';
import { storeAccess } from './store-access.ts';
import { archivesLogsAnnotation } from './wrapper.ts';

/** The Secret whose certificates an HTTP step trusts, and where its pod has them. */
export const authoritiesSecret = 'argo-workflows-agent-ca-certificates';
export const authoritiesFolder = '/var/run/belay-ca-certificates';

/** The pod in which `belay-executor` runs a built-in step. With `acted`, it only resumes the wait. */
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
  const log = request.uploads.find(({ logOf }) => logOf)?.artifact;
  const { args, env } = taskFields('execute', {
    format: clusterOfStep(step) === undefined ? 3 : 4,
    node,
    idempotencyKey,
    acted,
    step,
    workflow,
    metadata,
    log,
  });
  const access = storeAccess(owner, 'main', [...artifactsOfStep(step), ...(log ? [log] : [])]);
  const own = { name: 'main', args, env: [...env, { name: reportKeyVariable, value: newReportKey() }] };
  const volumeMounts: JsonObject[] = [{ name: 'belay-tmp', mountPath: '/tmp' }];
  const volumes = [{ name: 'belay-tmp', emptyDir: {} }, ...access.volumes, ...request.volumes];
  if (step.kind === 'http') {
    volumeMounts.push({ name: 'belay-ca-certificates', mountPath: authoritiesFolder, readOnly: true });
    volumes.push({
      name: 'belay-ca-certificates',
      secret: { secretName: authoritiesSecret, optional: true },
    });
  }
  const main = executorContainer(settings, overlay(overlay(own, access.fields), { volumeMounts }));
  const base = basePod(owner, { ...start, pod: { ...request, volumes } }, [main]);
  const inputs = request.artifacts.map((artifact) => ({ artifact, container: 'main' }));
  const staged = dropArgoContainers(
    withInitContainer(base, { inputs, unpackRatio: request.unpackRatio, copiesBusybox: false }, owner),
  );
  const pod = overlay(staged, {
    metadata: { annotations: { [archivesLogsAnnotation]: log && 'true' } },
    spec: { containers: [runAsNonRoot(staged, containerOf(staged) ?? main)] },
  });
  const hasToken = asPod(pod).spec?.automountServiceAccountToken !== false;
  return hasToken ? pod : withProjectedToken(pod, request.executorAccount);
}

/** The artifacts that the step reads itself. */
function artifactsOfStep(step: BuiltInStep): Artifact[] {
  if (step.kind === 'undo') return artifactsOfStep(step.resource);
  const artifact =
    step.kind === 'data' ? step.source : step.kind === 'resource' ? step.manifestFrom : undefined;
  return artifact ? [artifact] : [];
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
