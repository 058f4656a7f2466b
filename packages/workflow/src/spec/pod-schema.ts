import type { Json } from '@belay/core';
import * as z from 'zod/mini';
import { flag, map, text, textMap, texts } from './fields.ts';

// Below the names of a container's fields, it is for the API server to say what a pod may hold.
const maps = z.optional(z.array(map));
const anyMap = z.optional(map);
const json = z.optional(z.custom<Json>());

const containerFields = {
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

const companions = z.optional(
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
  initContainers: companions,
  metadata: podMetadata,
  priority: z.optional(z.int()),
  priorityClassName: text,
  sidecars: companions,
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

export const container = z.strictObject(containerFields);
export const script = z.strictObject({ ...containerFields, source: text });

const seconds = z.optional(z.int().check(z.minimum(0)));

export const ttlStrategy = z.strictObject({
  secondsAfterCompletion: seconds,
  secondsAfterSuccess: seconds,
  secondsAfterFailure: seconds,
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
