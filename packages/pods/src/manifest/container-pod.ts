import { BelayError, listAt, overlay, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import type { Start, ContainerStep } from '@belay/workflow';
import type { ImageCommand, PodOwner, PodSettings } from '../environment.ts';
import type { CommandLookup } from '../registry/look-up.ts';
import { basePod, dropArgoContainers, mainOf } from './base-pod.ts';
import { withInputArtifacts } from './input-artifacts.ts';
import { escapeForKubelet, needsWrapper, withWrapper } from './wrapper.ts';

const scriptFolder = '/argo/staging';
const scriptAnnotation = 'belay/script';

/** The pod of a container or script step. It is a plain pod, unless the step's result or output files are used. */
export function containerPod(
  owner: PodOwner,
  start: Start,
  step: ContainerStep,
  lookup?: CommandLookup,
): { readonly manifest: JsonObject; readonly warning?: string } {
  const { source, files } = step;
  const settings = owner.settings();
  const container = withMainDefaults(step, settings);
  const scriptArgs = [...listAt(container, 'args'), `${scriptFolder}/script`];
  const main = source === undefined ? container : { ...container, args: scriptArgs };
  const base = withInputArtifacts(basePod(owner, start, main), start.pod.artifacts, settings);
  const pod = source === undefined ? base : withScript(base, source);
  if (!needsWrapper(step)) return { manifest: dropArgoContainers(pod) };

  const command = commandOf(mainOf(pod), settings, lookup?.command);
  if (command !== undefined && settings.executor.image)
    return { manifest: dropArgoContainers(withWrapper(pod, step, command, settings)) };
  const [cause, remedy] = settings.executor.image
    ? [
        `its command is not known (${lookup?.failure ?? 'its image has none'})`,
        "Give the step a command, or add its image to the 'images' setting.",
      ]
    : ['no executor image is set', 'Pass --executor-image.'];
  if (files[0] !== undefined) {
    const reason = `cannot read the file of output '${files[0].name}', because ${cause}`;
    throw new BelayError('InvalidWorkflow', reason, { remedy });
  }
  const warning = `its result is its whole log, standard error included, because ${cause}. ${remedy}`;
  return { manifest: dropArgoContainers(pod), warning };
}

export function withMainDefaults({ container }: ContainerStep, { mainContainer }: PodSettings): JsonObject {
  return mainContainer ? overlay(mainContainer, container) : container;
}

/** What `main` would run, or undefined when its image has to be looked up. As in Argo, `args: []` drops the CMD. */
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
