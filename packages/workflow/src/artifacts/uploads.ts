// What a step's pod is to store once its command has ended.
import { fillOptional, type Fill } from '../spec/fill.ts';
import type { Template } from '../spec/schema.ts';
import { fillLocation, keyOf, locationOf, within } from './location.ts';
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

export function outputUploads({ outputs }: Template, repository: StepRepository, fill: Fill): Upload[] {
  return (outputs?.artifacts ?? []).map((written) => {
    const { name, optional, archive, mode, recurseMode, artifactGC } = written;
    const path = fill(written.path ?? '');
    const fields = {
      name,
      path,
      optional,
      archive,
      mode,
      recurseMode,
      artifactGC,
      globalName: fillOptional(written.globalName, fill),
    };
    const own = fillLocation(written, fill);
    if (keyOf(own) !== '')
      return { artifact: repository.locate({ ...fields, ...own }), record: { ...fields, ...own } };
    const file = archive?.none
      ? (path.split('/').findLast(Boolean) ?? name)
      : `${name}.${archive?.zip ? 'zip' : 'tgz'}`;
    return uploadTo(file, fields, repository);
  });
}

export function logUploads(containers: readonly string[], repository: StepRepository): Upload[] {
  return containers.map((logOf) => ({
    ...uploadTo(`${logOf}.log`, { name: `${logOf}-logs` }, repository),
    logOf,
  }));
}

function uploadTo(file: string, fields: Artifact, repository: StepRepository): Upload {
  const location = within(repository.folder, file);
  return {
    artifact: { ...fields, ...location },
    record: { ...fields, ...locationOf(repository.recordOf(location)) },
  };
}
