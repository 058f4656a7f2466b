import { isJsonObject, listAt, overlay, textAt, type Json, type JsonObject } from '@belay/core';
import type { ContainerStep } from '@belay/workflow';
import type { PodSettings } from '../environment.ts';
import { mainOf } from './base-pod.ts';
import { executorContainer, runAsNonRoot } from './executor-container.ts';
import { wrapperScript } from './wrapper-script.ts';

/** It is statically linked, so a copy runs in any other image too. */
const busybox = '/opt/belay/busybox';
const folder = '/var/run/belay';
const mount = { name: 'belay-wrapper', mountPath: folder };
const initResources = { requests: { cpu: '10m', memory: '16Mi' }, limits: { cpu: '100m', memory: '32Mi' } };

export function needsWrapper({ result, files }: ContainerStep): boolean {
  return result || files.length > 0;
}

/** The kubelet expands `$(NAME)` in a container's command, and turns `$$` into `$`. */
export function escapeForKubelet(word: string): string {
  return word.replaceAll('$', '$$$$');
}

/** The pod with `command` run under the wrapper script, and an init container that copies busybox for it. */
export function withWrapper(
  pod: JsonObject,
  step: ContainerStep,
  command: readonly Json[],
  settings: PodSettings,
): JsonObject {
  const inits = listAt(pod, 'spec', 'initContainers');
  // An `init` without an image is a patch for the wrapper's container. With an image, it is the user's own container.
  const existing = inits.find((other) => textAt(other, 'name') === 'init');
  const patch = isJsonObject(existing) && existing.image === undefined ? existing : undefined;
  const copier = executorContainer(settings, {
    name: existing === patch ? 'init' : 'belay-init',
    command: [busybox, 'cp', busybox, folder],
    volumeMounts: [mount],
    resources: patch?.resources ? undefined : initResources,
  });
  const init = runAsNonRoot(pod, overlay(copier, patch ?? {}));
  // The kubelet shares 12 KiB of termination messages among a pod's containers, and gives each 4 KiB at most.
  const containers = inits.length + listAt(pod, 'spec', 'containers').length + 2;
  const maxBytes = Math.min(4096, Math.floor(12_288 / containers)) - 64;
  const messagePath = textAt(mainOf(pod), 'terminationMessagePath') ?? '/dev/termination-log';
  const paths = step.files.map(({ path }) => path);
  const words = [wrapperScript, 'belay', folder, messagePath, maxBytes, step.result, paths.length, ...paths];
  const main = {
    name: 'main',
    command: [`${folder}/busybox`, 'sh', '-c', ...words.map(String).map(escapeForKubelet)],
    args: [...command],
    volumeMounts: [mount],
  };
  const initContainers = [{ $patch: 'replace' }, init, ...inits.filter((other) => other !== patch)];
  return overlay(pod, {
    spec: { initContainers, containers: [main], volumes: [{ name: mount.name, emptyDir: {} }] },
  });
}
