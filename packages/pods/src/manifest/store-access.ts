// What lets a container of ours reach stores. The kubelet mounts the Secrets, so neither the controller nor the step's
// account needs the right to read them, and no other container has them.
import { createHash, randomBytes, randomInt } from 'node:crypto';
import { BelayError, type JsonObject, type Pod } from '@belay/core';
import { hasStore, secretsOf, type Artifact, type KeyRef } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';

const secretsFolder = '/var/run/belay-secrets';
const tunnelVariable = 'BELAY_TUNNEL';

/** Where `belay run` connects to a container that needs its artifacts, and what it then sends first. */
export type Tunnel = { readonly port: number; readonly token: string };

export function secretPath(reference: KeyRef): string {
  return `${secretsFolder}/${fileOf(reference)}`;
}

function fileOf({ name, key }: KeyRef): string {
  return createHash('sha256').update(`${name}/${key}`).digest('hex').slice(0, 16);
}

/** The additions to a container of ours that handles these artifacts, and the volumes that it then needs. */
export function storeAccess(
  owner: PodOwner,
  role: string,
  artifacts: readonly Artifact[],
): { fields: JsonObject; volumes: JsonObject[] } {
  const homeless = artifacts.find((artifact) => !hasStore(artifact));
  if (homeless && !owner.serveArtifacts) {
    throw new BelayError(
      'InvalidWorkflow',
      `the artifact '${homeless.name}' needs an artifact repository, and there is none`,
      {
        remedy:
          "Set artifactRepository in the controller's settings, or name one in spec.artifactRepositoryRef.",
      },
    );
  }
  const tunnel = `${randomInt(20_000, 30_000)}:${randomBytes(16).toString('hex')}`;
  const references = new Map(
    artifacts
      .flatMap(secretsOf)
      .filter(({ name }) => name !== '')
      .map((each) => [fileOf(each), each]),
  );
  // A Secret that is required and missing would leave the pod Pending. This way the container can say what it lacks.
  const sources = [...references].map(([path, { name, key }]) => ({
    secret: { name, optional: true, items: [{ key, path }] },
  }));
  const [secrets, scratch] = [`belay-${role}-secrets`, `belay-${role}-tmp`];
  const fields = {
    env: homeless ? [{ name: tunnelVariable, value: tunnel }] : [],
    volumeMounts: [
      ...(artifacts.length > 0 ? [{ name: scratch, mountPath: '/tmp' }] : []),
      ...(sources.length > 0 ? [{ name: secrets, mountPath: secretsFolder, readOnly: true }] : []),
    ],
  };
  const volumes = [
    { name: scratch, emptyDir: {} },
    { name: secrets, projected: { sources } },
  ];
  return {
    fields,
    volumes: volumes.filter(({ name }) => fields.volumeMounts.some((mount) => mount.name === name)),
  };
}

export function tunnelIn(env: Readonly<Record<string, string | undefined>>): Tunnel | undefined {
  const [port, token] = env[tunnelVariable]?.split(':') ?? [];
  return token === undefined ? undefined : { port: Number(port), token };
}

/** The variables of each container, by its name. */
export function variablesOf({ spec }: Pod): Map<string, Record<string, string | undefined>> {
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
  return new Map(
    containers.map(({ name = '', env = [] }) => [
      name,
      Object.fromEntries(env.map((each) => [each.name ?? '', each.value])),
    ]),
  );
}
