import { posix } from 'node:path';
import { BelayError, isJsonObject, listAt, overlay, textAt, type JsonObject } from '@belay/core';
import type { Artifact } from '@belay/workflow';
import { secretVariable, stagingEnv, type Delivery } from './assignment.ts';
import { executorContainer, executorResources, mainOf, nonRootIn } from './manifest.ts';
import type { PodSettings } from './settings.ts';

const volume = 'belay-inputs';
const stagingFolder = '/argo/inputs/artifacts';
/** Where the init container sees the volumes of `main`. */
const mirror = '/mainctrfs';

/** The pod with each input artifact at its path in `main`. */
export function withInputArtifacts(
  pod: JsonObject,
  artifacts: readonly Artifact[],
  settings: PodSettings,
): JsonObject {
  if (artifacts.length === 0) return pod;
  if (settings.executor.image) return staged(pod, artifacts, settings);
  const remote = artifacts.find(({ http }) => http);
  if (remote === undefined) return projected(pod, artifacts);
  throw new BelayError(
    'InvalidWorkflow',
    `cannot fetch the artifact '${remote.name}', because no executor image is set`,
    { remedy: 'Pass --executor-image.' },
  );
}

/** An init container writes them. One whose path is inside a volume of the step's goes into that volume. */
function staged(pod: JsonObject, artifacts: readonly Artifact[], settings: PodSettings): JsonObject {
  const mounts = listAt(mainOf(pod), 'volumeMounts').filter(isJsonObject);
  const around = (path = ''): JsonObject | undefined =>
    mounts.find((mount) =>
      `${posix.normalize(path)}/`.startsWith(
        `${posix.normalize(textAt(mount, 'mountPath') ?? '').replace(/\/$/, '')}/`,
      ),
    );
  const deliveries = artifacts.map((artifact): Delivery => ({
    artifact,
    to: around(artifact.path)
      ? posix.join(mirror, artifact.path ?? '')
      : posix.join(stagingFolder, artifact.name),
  }));
  const secrets = artifacts
    .flatMap(({ http }) => Object.values(http?.auth?.basicAuth ?? {}))
    .filter((reference) => reference !== undefined);
  const mirrored = [...new Set(artifacts.map(({ path }) => around(path)).filter(isJsonObject))].map((mount) =>
    overlay(mount, { mountPath: posix.join(mirror, textAt(mount, 'mountPath') ?? ''), readOnly: null }),
  );
  const init = executorContainer(settings, {
    name: 'belay-inputs',
    args: ['stage'],
    env: [
      ...stagingEnv(deliveries),
      ...secrets.map((secretKeyRef) => ({ name: secretVariable(secretKeyRef), valueFrom: { secretKeyRef } })),
    ],
    volumeMounts: [{ name: volume, mountPath: stagingFolder }, ...mirrored],
    resources: executorResources,
  });
  const own = artifacts
    .filter(({ path }) => !around(path))
    .map(({ name, path }) => ({ name: volume, mountPath: path, subPath: name }));
  const initContainers = [
    { $patch: 'replace' },
    nonRootIn(pod, init),
    ...listAt(pod, 'spec', 'initContainers'),
  ];
  return overlay(pod, {
    spec: {
      initContainers,
      containers: [{ name: 'main', volumeMounts: own }],
      volumes: [{ name: volume, emptyDir: {} }],
    },
  });
}

/** Raw data can reach a pod as its annotations, read-only. */
function projected(pod: JsonObject, artifacts: readonly Artifact[]): JsonObject {
  const annotations = Object.fromEntries(
    artifacts.map(({ raw }, index) => [`belay/input-${index}`, raw?.data]),
  );
  const items = artifacts.map(({ name, mode }, index) => ({
    path: name,
    mode,
    fieldRef: { fieldPath: `metadata.annotations['belay/input-${index}']` },
  }));
  const volumeMounts = artifacts.map(({ name, path }) => ({ name: volume, mountPath: path, subPath: name }));
  return overlay(pod, {
    metadata: { annotations },
    spec: {
      containers: [{ name: 'main', volumeMounts }],
      volumes: [{ name: volume, downwardAPI: { items } }],
    },
  });
}
