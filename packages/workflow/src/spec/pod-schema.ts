import type { Json } from '@belay/core';
import * as z from 'zod/mini';
import { count, flag, map, text, textMap, texts } from './fields.ts';

// Only the names of a container's fields are checked here. The API server checks what they hold.
const maps = z.optional(z.array(map));
const anyMap = z.optional(map);
const json = z.optional(z.custom<Json>());

export const containerFields = {
  name: text,
  image: text,
  imagePullPolicy: text,
  command: texts,
  args: texts,
  workingDir: text,
  env: z.optional(z.array(z.strictObject({ name: z.string(), value: text, valueFrom: anyMap }))),
  envFrom: maps,
  ports: maps,
  resources: anyMap,
  resizePolicy: maps,
  restartPolicy: text,
  restartPolicyRules: json,
  volumeMounts: maps,
  volumeDevices: maps,
  livenessProbe: anyMap,
  readinessProbe: anyMap,
  startupProbe: anyMap,
  lifecycle: anyMap,
  securityContext: anyMap,
  terminationMessagePath: text,
  terminationMessagePolicy: text,
  stdin: flag,
  stdinOnce: flag,
  tty: flag,
};

const extraContainers = z.optional(
  z.array(z.strictObject({ ...containerFields, name: z.string(), mirrorVolumeMounts: flag })),
);
const podMetadata = z.optional(z.strictObject({ labels: textMap, annotations: textMap }));

/** Set for a whole workflow, or for one template. */
const sharedPodFields = {
  affinity: anyMap,
  automountServiceAccountToken: flag,
  executor: z.optional(z.strictObject({ serviceAccountName: text })),
  hostAliases: maps,
  nodeSelector: textMap,
  podResources: anyMap,
  podSpecPatch: text,
  resourceClaims: maps,
  schedulerName: text,
  securityContext: anyMap,
  tolerations: maps,
  volumes: maps,
};

export const templatePodFields = {
  ...sharedPodFields,
  initContainers: extraContainers,
  metadata: podMetadata,
  priority: z.optional(z.int()),
  priorityClassName: text,
  sidecars: extraContainers,
};

export const workflowPodFields = {
  ...sharedPodFields,
  dnsConfig: anyMap,
  dnsPolicy: text,
  hostNetwork: flag,
  imagePullSecrets: maps,
  podMetadata,
  podPriority: z.optional(z.int()),
  podPriorityClassName: text,
};

export const ttlStrategy = z.strictObject({
  secondsAfterCompletion: count,
  secondsAfterSuccess: count,
  secondsAfterFailure: count,
});

export const podGC = z.strictObject({
  strategy: z.optional(
    z.enum(['', 'OnPodCompletion', 'OnPodSuccess', 'OnWorkflowCompletion', 'OnWorkflowSuccess']),
  ),
  deleteDelayDuration: text,
  labelSelector: z.optional(
    z.strictObject({
      matchLabels: textMap,
      matchExpressions: z.optional(
        z.array(
          z.strictObject({
            key: z.string(),
            operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
            values: texts,
          }),
        ),
      ),
    }),
  ),
});
