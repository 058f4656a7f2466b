import {
  entriesOf,
  isJsonObject,
  listAt,
  objectAt,
  textAt,
  withoutNulls,
  type JsonObject,
} from '@belay/core';
import { sharedVariables } from './checks/flags.ts';
import type { ReviewedSettings } from './checks/settings.ts';
import type { ArgoController } from './survey/deployment.ts';

/**
 * The values with which the chart, installed in Argo's namespace, runs what Argo runs. The settings are a copy, so that
 * Argo can be uninstalled. Argo's `--qps` is left out, since under Belay the limit covers the requests of steps too.
 */
export function chartValues(
  controller: ArgoController,
  settings: ReviewedSettings,
  watched: string | undefined,
): JsonObject {
  const { podSpec, container, flags, env } = controller;
  const {
    instanceID: _instanceId,
    namespace: _namespace,
    executor,
    workflowRestrictions,
    nodeEvents = {},
    ...others
  } = settings.kept;
  const { image: _image, imagePullPolicy, ...executorSettings } = objectAt(executor) ?? {};
  const variables = [...env].filter(([name]) => sharedVariables.test(name));
  // Of the affinities, only that for nodes does not depend on the labels of Argo's pods.
  const nodeAffinity = objectAt(podSpec, 'affinity', 'nodeAffinity');
  return withoutEmpty({
    instanceId: settings.instanceId,
    namespace: watched,
    controller: withoutEmpty({
      logLevel: flags.get('loglevel'),
      imagePullSecrets: podSpec.imagePullSecrets,
      nodeSelector: podSpec.nodeSelector,
      tolerations: podSpec.tolerations,
      affinity: nodeAffinity && { nodeAffinity },
      // The class of this name comes with Argo's manifests, and no pod could start once it had gone with them.
      priorityClassName:
        podSpec.priorityClassName === 'workflow-controller' ? undefined : podSpec.priorityClassName,
      env: variables.map(
        ([name, value]) =>
          listAt(container, 'env').find(
            (entry) => textAt(entry, 'name') === name && objectAt(entry, 'valueFrom'),
          ) ?? { name, value },
      ),
    }),
    executor: withoutEmpty({ imagePullPolicy: flags.get('executor-image-pull-policy') || imagePullPolicy }),
    settings: withoutNulls({
      ...others,
      // Argo's default, and not Belay's.
      nodeEvents: isJsonObject(nodeEvents) ? { enabled: true, ...nodeEvents } : nodeEvents,
      ...withoutEmpty({
        executor: isJsonObject(executor) ? executorSettings : executor,
        workflowRestrictions: isJsonObject(workflowRestrictions)
          ? withoutEmpty(workflowRestrictions)
          : workflowRestrictions,
      }),
    }),
  });
}

function withoutEmpty(fields: JsonObject): JsonObject {
  return Object.fromEntries(
    entriesOf(fields).filter(
      ([, value]) => value !== '' && (typeof value !== 'object' || Object.keys(value ?? {}).length > 0),
    ),
  );
}
