// What a step's pod is to store once its command has ended.
import { BelayError, stringifyJson } from '@belay/core';
import { fillOptional, type Fill } from '../spec/fill.ts';
import { fillLocation, keyOf, locationOf, within, withKey } from './location.ts';
import type { StepRepository } from './repository.ts';
import type { Artifact } from './schema.ts';

export interface Upload {
  /** With its store, unless the workflow has no repository. */
  readonly artifact: Artifact;
  /** How the node's outputs list it, once it is stored. */
  readonly record: Artifact;
  /** Set if it is this container's log. */
  readonly logOf?: string | undefined;
}

/** The template's output artifacts, and then the logs of `containers`. No two of them share a key. */
export function uploadsOf(
  outputs: readonly Artifact[],
  containers: readonly string[],
  repository: StepRepository,
  fill: Fill,
): Upload[] {
  const logs = containers.map((logOf) => ({
    ...uploadTo(`${logOf}.log`, { name: `${logOf}-logs` }, repository),
    logOf,
  }));
  const taken = new Map<string, Artifact>(logs.map(({ artifact }) => [placeOf(artifact), artifact]));
  const uploads = outputs.map((written) => {
    let upload = outputUpload(written, '', repository, fill);
    // Argo lets the later one overwrite the earlier.
    if (taken.has(placeOf(upload.artifact)))
      upload = outputUpload(written, `${upload.artifact.name}.artifact/`, repository, fill);
    const [{ artifact }, other] = [upload, taken.get(placeOf(upload.artifact))];
    if (other && conflicts(other, artifact)) {
      const reason = `the artifacts '${other.name}' and '${artifact.name}' have the same key, ${keyOf(artifact)}`;
      throw new BelayError('InvalidWorkflow', reason, { remedy: 'Give each its own.' });
    }
    taken.set(placeOf(artifact), artifact);
    return upload;
  });
  return [...uploads, ...logs];
}

/** Whether two outputs with one key are different files. Of two optional ones, a step may mean to give either. */
export function conflicts(a: Artifact, b: Artifact): boolean {
  return a.path !== b.path && !(a.optional && b.optional);
}

function placeOf(artifact: Artifact): string {
  return stringifyJson([locationOf(withKey(artifact, '')), keyOf(artifact)]);
}

function outputUpload(written: Artifact, subfolder: string, repository: StepRepository, fill: Fill): Upload {
  const { optional, archive, mode, recurseMode, artifactGC } = written;
  const [name, path] = [fill(written.name), fill(written.path ?? '')];
  const globalName = fillOptional(written.globalName, fill);
  const fields = { name, path, optional, archive, mode, recurseMode, artifactGC, globalName };
  const own = fillLocation(written, fill);
  if (keyOf(own) !== '')
    return { artifact: repository.locate({ ...fields, ...own }), record: { ...fields, ...own } };
  const file = archive?.none
    ? (path.split('/').findLast(Boolean) ?? name)
    : `${name}.${archive?.zip ? 'zip' : 'tgz'}`;
  return uploadTo(subfolder + file, fields, repository);
}

function uploadTo(file: string, fields: Artifact, repository: StepRepository): Upload {
  const location = within(repository.folder, file);
  return {
    artifact: { ...fields, ...location },
    record: { ...fields, ...locationOf(repository.recordOf(location)) },
  };
}
