// What has to be in a pod before its commands start: input artifacts, and the busybox that wraps the commands.
import { posix } from 'node:path';
import {
  BelayError,
  isJsonObject,
  listAt,
  overlay,
  stringifyJson,
  textAt,
  valueAt,
  type JsonObject,
} from '@belay/core';
import type { Artifact } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';
import { containerOf } from './base-pod.ts';
import { userOf, withAssistant } from './executor-container.ts';
import { taskFields } from './executor-input.ts';
import { storeAccess } from './store-access.ts';
import { busybox, wrapperMount } from './wrapper-script.ts';

const volume = 'belay-inputs';
const stagingFolder = '/argo/inputs/artifacts';
/** The init container mounts the volumes of `main` below this folder. */
const mainRoot = '/mainctrfs';
/** The user of the executor image. */
const executorUser = 65_532;

/** An artifact, and the container that finds it at its path. */
export interface Input {
  readonly artifact: Artifact;
  readonly container: string;
}

interface InitWork {
  readonly inputs: readonly Input[];
  readonly unpackRatio?: number | undefined;
  readonly copiesBusybox: boolean;
}

/** One init container does all of the work, since each one delays a pod by about a second. */
export function withInitContainer(pod: JsonObject, work: InitWork, owner: PodOwner): JsonObject {
  const { inputs, copiesBusybox } = work;
  const settings = owner.settings();
  if (inputs.length === 0) {
    const copier = {
      command: [busybox, 'cp', busybox, wrapperMount.mountPath],
      volumeMounts: [wrapperMount],
    };
    return copiesBusybox ? withAssistant(pod, 'init', copier, settings) : pod;
  }
  if (settings.executor.image) return withStaging(pod, work, owner);
  const remote = inputs.find(({ artifact }) => !artifact.raw);
  if (remote === undefined) return viaAnnotations(pod, inputs);
  const reason = `cannot fetch the artifact '${remote.artifact.name}', because no executor image is set`;
  throw new BelayError('InvalidWorkflow', reason, { remedy: 'Pass --executor-image.' });
}

/** An artifact whose path is inside one of the step's volumes is written into that volume, and any other into an emptyDir. */
function withStaging(
  pod: JsonObject,
  { inputs, unpackRatio, copiesBusybox }: InitWork,
  owner: PodOwner,
): JsonObject {
  const main = containerOf(pod);
  const mounts = listAt(main, 'volumeMounts').filter(isJsonObject);
  // Where mounts are nested, the innermost one hides the others.
  mounts.sort((a, b) => folderOf(b).length - folderOf(a).length);
  const mountOf = ({ artifact: { path = '' }, container }: Input): JsonObject | undefined =>
    container === 'main'
      ? mounts.find((mount) => posix.join(path, '/').startsWith(folderOf(mount)))
      : undefined;
  const isStored = ({ artifact }: Input): boolean => !artifact.raw && !artifact.http;
  const stepUser = userOf(pod, main);
  const onDisk = inputs.some((input) => isStored(input) && isLasting(pod, mountOf(input)));
  const isFree =
    !owner.settings().executor.securityContext &&
    !/"(runAsNonRoot|fsGroup)":/.test(
      stringifyJson([main?.securityContext ?? null, valueAt(pod, 'spec', 'securityContext') ?? null]),
    );
  // The step then owns its files. Otherwise only root may write to a new volume, unless the pod says how to avoid root.
  const user = stepUser ?? (onDisk && isFree ? 0 : undefined);
  const staged = inputs.map((input) => {
    const { artifact } = input;
    return {
      artifact,
      keepsModes: stepUser !== undefined && isStored(input),
      to: mountOf(input)
        ? posix.join(mainRoot, posix.normalize(artifact.path ?? ''))
        : posix.join(stagingFolder, artifact.name),
    };
  });
  const mirrored = [...new Set(inputs.map(mountOf).filter(isJsonObject))].map((mount) =>
    overlay(mount, { mountPath: posix.join(mainRoot, pathOf(mount)), readOnly: null }),
  );
  const artifacts = inputs.map(({ artifact }) => artifact);
  const access = storeAccess(owner, 'init', artifacts);
  const fields = {
    ...taskFields('stage', { format: 2, inputs: staged, unpackRatio, copiesBusybox }),
    volumeMounts: [
      { name: volume, mountPath: stagingFolder },
      ...mirrored,
      ...(copiesBusybox ? [wrapperMount] : []),
    ],
    securityContext: { runAsUser: user },
  };
  const withInit = withAssistant(pod, 'init', overlay(fields, access.fields), owner.settings());
  const containers = mountsOf(inputs.filter((input) => !mountOf(input)));
  const mounted = overlay(withInit, {
    spec: { containers, volumes: [{ name: volume, emptyDir: {} }, ...access.volumes] },
  });
  return withGitSettings(
    mounted,
    artifacts.filter(({ git }) => git),
  );
}

/** Whether it mounts anything but an emptyDir, which everyone may write to. */
function isLasting(pod: JsonObject, mount: JsonObject | undefined): boolean {
  return listAt(pod, 'spec', 'volumes').some(
    (each) => textAt(each, 'name') === mount?.name && !valueAt(each, 'emptyDir'),
  );
}

/** git trusts no clone of another user's, and ssh runs for no user who is not in /etc/passwd. */
function withGitSettings(pod: JsonObject, clones: readonly Artifact[]): JsonObject {
  if (clones.length === 0) return pod;
  const name = 'GIT_CONFIG_PARAMETERS';
  const isSet = listAt(containerOf(pod), 'env').some((variable) => textAt(variable, 'name') === name);
  const env = isSet ? [] : [{ name, value: "'safe.directory=*'" }];
  const [init] = listAt(pod, 'spec', 'initContainers').filter(isJsonObject);
  const user = userOf(pod, init) ?? executorUser;
  const passwd = { path: 'passwd', fieldRef: { fieldPath: "metadata.annotations['belay/passwd']" } };
  return overlay(pod, {
    metadata: { annotations: { 'belay/passwd': `belay:x:${user}:${user}::/tmp:/bin/sh\n` } },
    spec: {
      initContainers: [
        {
          name: init?.name,
          volumeMounts: [{ name: 'belay-passwd', mountPath: '/etc/passwd', subPath: 'passwd' }],
        },
      ],
      containers: [{ name: 'main', env }],
      volumes: [{ name: 'belay-passwd', downwardAPI: { items: [passwd] } }],
    },
  });
}

/** Raw data needs no executor image: it becomes annotations, which the downward API mounts read-only. */
function viaAnnotations(pod: JsonObject, inputs: readonly Input[]): JsonObject {
  const annotations = inputs.map(
    ({ artifact }, index) => [`belay/input-${index}`, artifact.raw?.data] as const,
  );
  const items = inputs.map(({ artifact: { name, mode } }, index) => ({
    path: name,
    mode,
    fieldRef: { fieldPath: `metadata.annotations['belay/input-${index}']` },
  }));
  return overlay(pod, {
    metadata: { annotations: Object.fromEntries(annotations) },
    spec: { containers: mountsOf(inputs), volumes: [{ name: volume, downwardAPI: { items } }] },
  });
}

const pathOf = (mount: JsonObject): string => textAt(mount, 'mountPath') ?? '';
const folderOf = (mount: JsonObject): string => posix.join(pathOf(mount), '/');

/** A patch of a pod's containers. An artifact inside another is mounted after it. */
function mountsOf(inputs: readonly Input[]): JsonObject[] {
  return inputs
    .toSorted((a, b) => (a.artifact.path?.length ?? 0) - (b.artifact.path?.length ?? 0))
    .map(({ artifact: { name, path }, container }) => ({
      name: container,
      volumeMounts: [{ name: volume, mountPath: path, subPath: name }],
    }));
}
