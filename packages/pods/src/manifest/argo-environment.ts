// What a command can expect to find, as it would under Argo.
import { asPod, listAt, overlay, textAt, valueAt, type JsonObject } from '@belay/core';
import { timestamp, type ContainerStep, type Start } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';
import { containerOf } from './base-pod.ts';
import type { Input } from './init-container.ts';

export const argoMount = { name: 'belay-argo', mountPath: '/var/run/argo' };
export const progressVariable = 'ARGO_PROGRESS_FILE';
export const progressFile = `${argoMount.mountPath}/progress`;

/** Linux allows no longer argument, its NUL included. */
const maxArgumentBytes = 128 * 1024;

/** The pod with Argo's variables, and a place for the progress file, in each of the step's containers. */
export function withArgoVariables(
  pod: JsonObject,
  { workflow }: PodOwner,
  start: Start,
  step: ContainerStep,
): JsonObject {
  const shared = {
    ARGO_NODE_ID: start.node,
    ARGO_WORKFLOW_NAME: workflow.metadata.name,
    ARGO_INCLUDE_SCRIPT_OUTPUT: String(step.result !== false),
    ARGO_DEADLINE: start.deadline === undefined ? '0001-01-01T00:00:00Z' : timestamp(start.deadline),
    ARGO_TERMINATION_GRACE_PERIOD_SECONDS: asPod(pod).spec?.terminationGracePeriodSeconds?.toString(),
    [progressVariable]: progressFile,
  };
  const containers = step.containers.map(({ name }) => {
    const container = containerOf(pod, name);
    const own = listAt(container, 'env');
    const added = Object.entries({ ARGO_CONTAINER_NAME: name, ...shared }).flatMap(([variable, value]) =>
      value === undefined || own.some((each) => textAt(each, 'name') === variable)
        ? []
        : { name: variable, value },
    );
    const isMounted = listAt(container, 'volumeMounts').some(
      (mount) => textAt(mount, 'mountPath') === argoMount.mountPath,
    );
    // Ours come first, so that the step's own can refer to them.
    return {
      name,
      env: [{ $patch: 'replace' }, ...added, ...own],
      volumeMounts: isMounted ? [] : [argoMount],
    };
  });
  return overlay(pod, { spec: { containers, volumes: [{ name: argoMount.name, emptyDir: {} }] } });
}

/** The pod with `@FILE` for each argument that is too long to be one, and the files that it then needs. */
export function withoutLongArguments(
  pod: JsonObject,
  step: ContainerStep,
): { pod: JsonObject; inputs: Input[] } {
  const inputs: Input[] = [];
  const containers = step.containers.flatMap(({ name }) => {
    const container = containerOf(pod, name);
    const before = Math.max(listAt(container, 'command').length - 1, 0);
    const args = listAt(container, 'args').map((data, index) => {
      if (typeof data !== 'string' || Buffer.byteLength(data) < maxArgumentBytes) return data;
      const path = `/tmp/argo_arg_${before + index}.txt`;
      // No artifact of the user's has a dot in its name.
      inputs.push({ container: name, artifact: { name: `${name}.argument-${index}`, path, raw: { data } } });
      return `@${path}`;
    });
    return inputs.at(-1)?.container === name ? { name, args } : [];
  });
  return { pod: overlay(pod, { spec: { containers } }), inputs };
}

/**
 * Process 1 gets no signal that it has no handler for. In a shared process namespace, the pod's sandbox is process 1.
 * That would let containers read each other's variables and files, so only a pod of one container gets it.
 */
export function withSharedProcesses(pod: JsonObject): JsonObject {
  const isNativeSidecar = listAt(pod, 'spec', 'initContainers').some(
    (each) => textAt(each, 'restartPolicy') === 'Always',
  );
  const isAlone = listAt(pod, 'spec', 'containers').length === 1 && !isNativeSidecar;
  const isPossible =
    valueAt(pod, 'spec', 'hostPID') !== true && textAt(pod, 'spec', 'os', 'name') !== 'windows';
  return isAlone && isPossible && valueAt(pod, 'spec', 'shareProcessNamespace') === undefined
    ? overlay(pod, { spec: { shareProcessNamespace: true } })
    : pod;
}
