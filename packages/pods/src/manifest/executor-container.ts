import { asPod, overlay, valueAt, type JsonObject } from '@belay/core';
import type { PodSettings } from '../environment.ts';

const defaultResources = { requests: { cpu: '50m', memory: '64Mi' } };

/** A container of the executor image. With `runAsNonRoot`, it meets the `restricted` Pod Security level. */
export function executorContainer({ executor }: PodSettings, fields: JsonObject): JsonObject {
  const securityContext = {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const container = { securityContext, resources: defaultResources, ...fields };
  // The operator's resources replace the defaults: if the two were merged, a request could exceed its limit.
  return overlay({ ...container, resources: executor.resources ?? container.resources }, { ...executor });
}

/** Sets `runAsNonRoot`, unless the container is to run as root: the kubelet would then refuse to start it. */
export function runAsNonRoot(pod: JsonObject, container: JsonObject): JsonObject {
  const user =
    valueAt(container, 'securityContext', 'runAsUser') ?? asPod(pod).spec?.securityContext?.runAsUser;
  return user === 0 ? container : overlay({ securityContext: { runAsNonRoot: true } }, container);
}
