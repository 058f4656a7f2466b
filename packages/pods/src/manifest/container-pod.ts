import {
  BelayError,
  listAt,
  overlay,
  stringifyJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { ContainerStep, PodRequest, Start } from '@belay/workflow';
import type { ImageCommand, PodOwner, PodSettings } from '../environment.ts';
import type { CommandLookup } from '../registry/look-up.ts';
import { containersAnnotation } from '../watch/step-containers.ts';
import { withArgoVariables, withoutLongArguments, withSharedProcesses } from './argo-environment.ts';
import { basePod, containerOf, dropArgoContainers } from './base-pod.ts';
import { withInitContainer } from './init-container.ts';
import { escapeForKubelet, needsWrapper, requiredWrapperWork, withWrapper } from './wrapper.ts';

const scriptFolder = '/argo/staging';
const scriptAnnotation = 'belay/script';

/**
 * The pod of a container, script or containerSet step. It is a plain pod, unless something has to happen before or after
 * the command. `lookups` has what registries say of the images, by the name of the container.
 */
export function containerPod(
  owner: PodOwner,
  start: Start,
  step: ContainerStep,
  lookups: ReadonlyMap<string, CommandLookup> = new Map(),
): { readonly manifest: JsonObject; readonly warning?: string } {
  const { pod: request } = start;
  const settings = owner.settings();
  const { pod, inputs: longArguments } = withoutLongArguments(
    withArgoVariables(draftPod(owner, start, step), owner, start, step),
    step,
  );
  const inputs = [
    ...request.artifacts.map((artifact) => ({ artifact, container: 'main' })),
    ...longArguments,
  ];
  const finish = (unfinished: JsonObject, copiesBusybox: boolean): JsonObject =>
    withSharedProcesses(
      dropArgoContainers(
        withMirroredFiles(
          withInitContainer(unfinished, { inputs, unpackRatio: request.unpackRatio, copiesBusybox }, owner),
          request,
        ),
      ),
    );
  if (!needsWrapper(step, request)) return { manifest: finish(pod, false) };

  const commands = new Map<string, Json[]>();
  for (const { name } of step.containers) {
    const command = commandOf(containerOf(pod, name), settings, lookups.get(name)?.command);
    if (command !== undefined) commands.set(name, command);
  }
  const unknown = step.containers.find(({ name }) => !commands.has(name));
  if (unknown === undefined && settings.executor.image)
    return {
      manifest: finish(withWrapper(pod, { step, start, commands }, owner), true),
    };
  const [cause, remedy] = settings.executor.image
    ? [
        `its command is not known (${lookups.get(unknown?.name ?? '')?.failure ?? 'its image has none'})`,
        "Give the step a command, or add its image to the 'images' setting.",
      ]
    : ['no executor image is set', 'Pass --executor-image.'];
  const required = requiredWrapperWork(step, request);
  if (required !== undefined)
    throw new BelayError('InvalidWorkflow', `cannot ${required}, because ${cause}`, { remedy });
  const loss = step.result
    ? 'its result is its whole log, standard error included'
    : 'its progress is not read';
  return { manifest: finish(pod, false), warning: `${loss}, because ${cause}. ${remedy}` };
}

/** The pod as the template and its patches have it. */
export function draftPod(
  owner: PodOwner,
  start: Start,
  { containers, source, set }: ContainerStep,
): JsonObject {
  const { mainContainer } = owner.settings();
  const own = containers.map(({ name, spec }) => {
    const container = { ...(mainContainer ? overlay(mainContainer, spec) : spec), name };
    return source === undefined
      ? container
      : { ...container, args: [...listAt(container, 'args'), `${scriptFolder}/script`] };
  });
  const pod = basePod(owner, start, own);
  if (source !== undefined) return withScript(pod, source);
  const names = stringifyJson(containers.map(({ name }) => name));
  return set ? overlay(pod, { metadata: { annotations: { [containersAnnotation]: names } } }) : pod;
}

/** `mirrorVolumeMounts` also gives a container the input artifacts and the script of `main`. */
function withMirroredFiles(pod: JsonObject, { initContainers, sidecars }: PodRequest): JsonObject {
  const volumeMounts = listAt(containerOf(pod), 'volumeMounts').filter((mount) =>
    ['belay-inputs', 'belay-script'].includes(textAt(mount, 'name') ?? ''),
  );
  const mirrors = (containers: readonly JsonObject[]): JsonObject[] =>
    containers.flatMap(({ name, mirrorVolumeMounts }) =>
      mirrorVolumeMounts && volumeMounts.length > 0 ? { name, volumeMounts } : [],
    );
  return overlay(pod, { spec: { initContainers: mirrors(initContainers), containers: mirrors(sidecars) } });
}

/** What a container would run, or undefined when its image has to be looked up. As in Argo, `args: []` drops the CMD. */
export function commandOf(
  main: Json | undefined,
  { images }: PodSettings,
  fromRegistry?: ImageCommand,
): Json[] | undefined {
  const [command, args] = [listAt(main, 'command'), listAt(main, 'args')];
  if (command.length > 0) return [...command, ...args];
  const [entrypoint, cmd] = [fromRegistry?.entrypoint, fromRegistry?.cmd].map((words) =>
    words?.map(escapeForKubelet),
  );
  const image = images.get(textAt(main, 'image') ?? '') ?? (fromRegistry && { entrypoint, cmd });
  const whole = image && [...(image.entrypoint ?? []), ...(valueAt(main, 'args') ? args : (image.cmd ?? []))];
  return whole?.length ? whole : undefined;
}

/** The source is an annotation, mounted through the downward API, so a script needs no second container. */
function withScript(pod: JsonObject, source: string): JsonObject {
  const fieldRef = { fieldPath: `metadata.annotations['${scriptAnnotation}']` };
  return overlay(pod, {
    metadata: { annotations: { [scriptAnnotation]: source } },
    spec: {
      volumes: [
        { name: 'belay-script', downwardAPI: { items: [{ path: 'script', mode: 0o755, fieldRef }] } },
      ],
      containers: [{ name: 'main', volumeMounts: [{ name: 'belay-script', mountPath: scriptFolder }] }],
    },
  });
}
