import { asPod, isJsonObject, listAt, overlay, textAt, valueAt, type JsonObject } from '@belay/core';
import type { PodSettings } from '../environment.ts';

/** A step's work is in `main`. A container of ours that only assists it asks for less. */
export const defaultResources = { requests: { cpu: '50m', memory: '64Mi' } };
export const assistantResources = { requests: { cpu: '10m', memory: '64Mi' } };

/** A container of the executor image. With `runAsNonRoot`, it meets the `restricted` Pod Security level. */
export function executorContainer({ executor }: PodSettings, fields: JsonObject): JsonObject {
  const securityContext = {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const container = overlay({ securityContext, resources: defaultResources }, fields);
  // The operator's resources replace the defaults: if the two were merged, a request could exceed its limit.
  return overlay({ ...container, resources: executor.resources ?? container.resources }, { ...executor });
}

/** Sets `runAsNonRoot`, unless the container is to run as root: the kubelet would then refuse to start it. */
export function runAsNonRoot(pod: JsonObject, container: JsonObject): JsonObject {
  return userOf(pod, container) === 0
    ? container
    : overlay({ securityContext: { runAsNonRoot: true } }, container);
}

/** Undefined if the image decides. */
export function userOf(pod: JsonObject, container: JsonObject | undefined): number | undefined {
  const user =
    valueAt(container, 'securityContext', 'runAsUser') ?? asPod(pod).spec?.securityContext?.runAsUser;
  return user === undefined ? undefined : Number(user);
}

/**
 * The pod with a container of ours first in one of its lists. It has Argo's name, so that a `podSpecPatch` written for
 * Argo applies to it. If a container of the user's has that name, ours gets the prefix `belay-`.
 */
export function withAssistant(
  pod: JsonObject,
  name: 'init' | 'wait',
  fields: JsonObject,
  settings: PodSettings,
): JsonObject {
  const list = name === 'init' ? 'initContainers' : 'containers';
  const named = [...listAt(pod, 'spec', 'initContainers'), ...listAt(pod, 'spec', 'containers')]
    .filter(isJsonObject)
    .filter((other) => other.name === name);
  const patch = named.find(({ image }) => image === undefined);
  const isTaken = named.some(({ image }) => image !== undefined);
  const ours = executorContainer(settings, {
    ...fields,
    resources: patch?.resources ? null : assistantResources,
  });
  const container = runAsNonRoot(pod, {
    ...overlay(ours, patch ?? {}),
    name: isTaken ? `belay-${name}` : name,
  });
  const others = listAt(pod, 'spec', list).filter(
    (other) => textAt(other, 'name') !== name || textAt(other, 'image') !== undefined,
  );
  return overlay(pod, { spec: { [list]: [{ $patch: 'replace' }, container, ...others] } });
}
