import { hash } from 'node:crypto';
import { asPod, listAt, overlay, stringifyJson, textAt, type Json, type JsonObject } from '@belay/core';
import { argo, type ContainerStep, type PodRequest, type Start } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';
import { reportKeyVariable, newReportKey } from '../results/report.ts';
import { argoMount, progressVariable } from './argo-environment.ts';
import { containerOf } from './base-pod.ts';
import { withAssistant } from './executor-container.ts';
import { taskFields } from './executor-input.ts';
import { restartRulesOf } from './restarts.ts';
import { storeAccess } from './store-access.ts';
import { wrapperMount, wrapperScript } from './wrapper-script.ts';

/** A step's first `N/M`. */
export const progressAnnotation = `${argo}/progress`;
/** Marks a pod that has to stay until its log is archived. */
export const archivesLogsAnnotation = 'belay/archives-logs';

/** Only a step that shows some sign of it pays for the reading of its progress. */
export function reportsProgress({ containers, source }: ContainerStep, { annotations }: PodRequest): boolean {
  return (
    progressAnnotation in annotations ||
    stringifyJson([source ?? '', ...containers.map(({ spec }) => spec)]).includes(progressVariable)
  );
}

/** What cannot be done without the wrapper, for a message. Undefined if a step can do without. */
export function requiredWrapperWork(
  { files, set }: ContainerStep,
  { uploads }: PodRequest,
): string | undefined {
  if (files[0]) return `read the file of output '${files[0].name}'`;
  if (uploads[0]) return `store the artifact '${uploads[0].artifact.name}'`;
  return set && 'run a containerSet';
}

export function needsWrapper(step: ContainerStep, request: PodRequest): boolean {
  return (
    step.result !== false ||
    requiredWrapperWork(step, request) !== undefined ||
    reportsProgress(step, request)
  );
}

/** The kubelet expands `$(NAME)` in a container's command, and turns `$$` into `$`. */
export function escapeForKubelet(word: string): string {
  return word.replaceAll('$', '$$$$');
}

interface Wrapping {
  readonly step: ContainerStep;
  readonly start: Start;
  /** What each of the step's containers is to run. */
  readonly commands: ReadonlyMap<string, readonly Json[]>;
}

/** The pod with its commands under the wrapper script, and with the companion container that directs those. */
export function withWrapper(
  pod: JsonObject,
  { step, start: { pod: request, nodeName, attempt }, commands }: Wrapping,
  owner: PodOwner,
): JsonObject {
  const { mountPath: folder } = wrapperMount;
  const containers = [...commands].map(([name, whole]) => {
    // The container keeps its own `args`, where people and policies look for them.
    const command = whole.slice(0, whole.length - listAt(containerOf(pod, name), 'args').length);
    const messagePath = textAt(containerOf(pod, name), 'terminationMessagePath') ?? '/dev/termination-log';
    const words = [wrapperScript, 'belay', `${folder}/${name}`, messagePath].map(escapeForKubelet);
    return {
      name,
      command: [`${folder}/busybox`, 'sh', '-c', ...words, ...command],
      volumeMounts: [wrapperMount],
    };
  });
  const uploads = request.uploads.map(({ artifact, logOf }) => ({ artifact, logOf }));
  const withoutAttempts = nodeName.replace(/\(\d+\)/g, '');
  const { args, env } = taskFields('wait', {
    format: 1,
    owner: `${owner.workflow.metadata.uid}/${hash('sha256', withoutAttempts).slice(0, 16)}`,
    isRepeated: attempt !== 1 || /\([1-9]\d*\)/.test(nodeName),
    containers: step.containers.map(({ name, dependencies }) => ({
      name,
      dependencies: [...dependencies],
      restartsOn: restartRulesOf(asPod(pod), name),
    })),
    tries: step.set?.tries ?? 1,
    pause: step.set?.pause ?? 0,
    result: step.result,
    files: step.files.map(({ path }) => path),
    uploads,
    reportsProgress: reportsProgress(step, request),
  });
  const access = storeAccess(
    owner,
    'wait',
    uploads.map(({ artifact }) => artifact),
  );
  const companion = {
    args,
    env: [...env, { name: reportKeyVariable, value: newReportKey() }],
    volumeMounts: [wrapperMount, { ...argoMount, readOnly: true }],
  };
  return overlay(withAssistant(pod, 'wait', overlay(companion, access.fields), owner.settings()), {
    metadata: {
      annotations: { [archivesLogsAnnotation]: uploads.some(({ logOf }) => logOf) ? 'true' : undefined },
    },
    spec: { containers, volumes: [{ name: wrapperMount.name, emptyDir: {} }, ...access.volumes] },
  });
}
