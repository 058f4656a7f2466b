import { posix } from 'node:path';
import { BelayError, isJsonObject, listAt, overlay, textAt, type JsonObject } from '@belay/core';
import type { Artifact } from '@belay/workflow';
import type { PodSettings } from '../environment.ts';
import { mainOf } from './base-pod.ts';
import { executorContainer, runAsNonRoot } from './executor-container.ts';
import { secretVariable, stagingEnv } from './executor-input.ts';

const volume = 'belay-inputs';
const stagingFolder = '/argo/inputs/artifacts';
/** The init container mounts the volumes of `main` below this folder. */
const mainRoot = '/mainctrfs';

/** The pod with each input artifact at its path in `main`. */
export function withInputArtifacts(
  pod: JsonObject,
  artifacts: readonly Artifact[],
  settings: PodSettings,
): JsonObject {
  if (artifacts.length === 0) return pod;
  if (settings.executor.image) return viaInitContainer(pod, artifacts, settings);
  const remote = artifacts.find(({ http }) => http);
  if (remote === undefined) return viaAnnotations(pod, artifacts);
  const reason = `cannot fetch the artifact '${remote.name}', because no executor image is set`;
  throw new BelayError('InvalidWorkflow', reason, { remedy: 'Pass --executor-image.' });
}

/** An artifact whose path is inside one of the step's volumes is written into that volume, and any other into an emptyDir. */
function viaInitContainer(
  pod: JsonObject,
  artifacts: readonly Artifact[],
  settings: PodSettings,
): JsonObject {
  const mounts = listAt(mainOf(pod), 'volumeMounts').filter(isJsonObject);
  // Where mounts are nested, the innermost one hides the others.
  mounts.sort((a, b) => folderOf(b).length - folderOf(a).length);
  const mountOf = ({ path = '' }: Artifact): JsonObject | undefined =>
    mounts.find((mount) => posix.join(path, '/').startsWith(folderOf(mount)));
  const staged = artifacts.map((artifact) => ({
    artifact,
    to: mountOf(artifact)
      ? posix.join(mainRoot, artifact.path ?? '')
      : posix.join(stagingFolder, artifact.name),
  }));
  const secrets = artifacts
    .flatMap(({ http }) => Object.values(http?.auth?.basicAuth ?? {}))
    .filter((reference) => reference !== undefined)
    .map((secretKeyRef) => ({ name: secretVariable(secretKeyRef), valueFrom: { secretKeyRef } }));
  const mirrored = [...new Set(artifacts.map(mountOf).filter(isJsonObject))].map((mount) =>
    overlay(mount, { mountPath: posix.join(mainRoot, pathOf(mount)), readOnly: null }),
  );
  const init = executorContainer(settings, {
    name: 'belay-inputs',
    args: ['stage'],
    env: [...stagingEnv(staged), ...secrets],
    volumeMounts: [{ name: volume, mountPath: stagingFolder }, ...mirrored],
  });
  const volumeMounts = artifacts.filter((artifact) => !mountOf(artifact)).map(subPathMount);
  return overlay(pod, {
    spec: {
      initContainers: [
        { $patch: 'replace' },
        runAsNonRoot(pod, init),
        ...listAt(pod, 'spec', 'initContainers'),
      ],
      containers: [{ name: 'main', volumeMounts }],
      volumes: [{ name: volume, emptyDir: {} }],
    },
  });
}

/** Raw data needs no executor image: it becomes annotations, which the downward API mounts read-only. */
function viaAnnotations(pod: JsonObject, artifacts: readonly Artifact[]): JsonObject {
  const annotations = artifacts.map(({ raw }, index) => [`belay/input-${index}`, raw?.data] as const);
  const items = artifacts.map(({ name, mode }, index) => ({
    path: name,
    mode,
    fieldRef: { fieldPath: `metadata.annotations['belay/input-${index}']` },
  }));
  return overlay(pod, {
    metadata: { annotations: Object.fromEntries(annotations) },
    spec: {
      containers: [{ name: 'main', volumeMounts: artifacts.map(subPathMount) }],
      volumes: [{ name: volume, downwardAPI: { items } }],
    },
  });
}

const pathOf = (mount: JsonObject): string => textAt(mount, 'mountPath') ?? '';
const folderOf = (mount: JsonObject): string => posix.join(pathOf(mount), '/');
const subPathMount = ({ name, path }: Artifact): JsonObject => ({
  name: volume,
  mountPath: path,
  subPath: name,
});
