// Which repository a workflow has, and where in it a step's artifacts go.
import {
  annotationOf,
  BelayError,
  checkShape,
  describeProblem,
  parseYaml,
  textAt,
  withoutNulls,
  type JsonObject,
} from '@belay/core';
import { argo } from '../names.ts';
import type { Fill } from '../spec/fill.ts';
import type { Template, Workflow } from '../spec/schema.ts';
import { templatesOf } from '../spec/template-library.ts';
import { fillLocation, hasStore, keyOf, keyOnly, storeKindOf, withKey } from './location.ts';
import {
  repository as repositorySchema,
  type Artifact,
  type Location,
  type Repository,
  type RepositoryStatus,
} from './schema.ts';

export const repositoriesConfigMap = 'artifact-repositories';

const defaultKeyFormat = '{{workflow.name}}/{{pod.name}}';

/** Whether it may need a repository, other than for one that archives every log. */
export function usesArtifacts(workflow: Workflow): boolean {
  const { artifactRepositoryRef, archiveLogs } = workflow.spec;
  return (
    [artifactRepositoryRef, archiveLogs].some(Boolean) ||
    templatesOf(workflow).some(({ inputs, outputs, data, resource, archiveLocation }) =>
      [
        inputs?.artifacts?.length,
        outputs?.artifacts?.length,
        data,
        resource?.manifestFrom,
        archiveLocation,
      ].some(Boolean),
    )
  );
}

/** The repository that a ConfigMap has under `key`, or else under its default key. Undefined if it has none there. */
export function repositoryIn(
  configMap: JsonObject,
  chosen: string | undefined,
): RepositoryStatus | undefined {
  const key = chosen || annotationOf(configMap, `${argo}/default-artifact-repository`) || '';
  const text = textAt(configMap, 'data', key);
  if (text === undefined) return undefined;
  const [namespace, name] = [
    textAt(configMap, 'metadata', 'namespace'),
    textAt(configMap, 'metadata', 'name'),
  ];
  const refuse = (reason: string): never => {
    const details = { object: `ConfigMap ${name}`, remedy: 'Fix it, or name another artifact repository.' };
    throw new BelayError('InvalidWorkflow', `the key '${key}': ${reason}`, details);
  };
  let document;
  try {
    document = parseYaml(text)[0]?.value ?? {};
  } catch (error) {
    return refuse(BelayError.from(error).reason);
  }
  const { value, problems } = checkShape(repositorySchema, withoutNulls(document));
  if (value === undefined) return refuse(problems.map((problem) => describeProblem(problem)).join('; '));
  return { namespace, configMap: name, key, artifactRepository: value };
}

/** The folder that a repository has for each step, with its tags not yet filled. Without a store, it is key-only. */
export function stepFolderIn({ s3, oss, gcs, azure, artifactory }: Repository = {}): Location {
  const keyed = <T extends { keyFormat?: string | undefined }>({
    keyFormat,
    ...store
  }: T): Omit<T, 'keyFormat'> & { key: string } => ({
    ...store,
    key: keyFormat || defaultKeyFormat,
  });
  if (oss) return { oss: keyed(oss) };
  if (gcs) return { gcs: keyed(gcs) };
  if (azure) {
    const { blobNameFormat, ...container } = azure;
    return { azure: { ...container, blob: blobNameFormat || defaultKeyFormat } };
  }
  if (artifactory) {
    const { repoURL, key, ...login } = keyed(artifactory);
    return { artifactory: { ...login, url: `${repoURL.replace(/\/$/, '')}/${key}` } };
  }
  const { keyPrefix = '', keyFormat, ...bucket } = s3 ?? {};
  const prefix = keyPrefix.replace(/([^/])$/, '$1/');
  return { s3: { ...bucket, key: keyFormat || prefix + defaultKeyFormat } };
}

/** A key-only artifact in the store of `folder`. Any other is returned as it is. */
export function relocated(artifact: Artifact, folder: () => Location): Artifact {
  const kind = storeKindOf(artifact);
  if (kind === undefined || hasStore(artifact)) return artifact;
  return { ...artifact, [kind]: undefined, ...withKey(folder(), keyOf(artifact)) };
}

/** Where one step's artifacts are: in its template's `archiveLocation`, or else in the workflow's repository. */
export class StepRepository {
  readonly #workflow: Pick<Workflow, 'spec' | 'repository'>;
  readonly #template: Template;
  readonly #fill: Fill;

  constructor(workflow: Pick<Workflow, 'spec' | 'repository'>, template: Template, fill: Fill) {
    this.#workflow = workflow;
    this.#template = template;
    this.#fill = fill;
  }

  /** For the step's own outputs and logs. */
  get folder(): Location {
    return fillLocation(this.#own ?? stepFolderIn(this.#workflow.repository?.artifactRepository), this.#fill);
  }

  /** What the template or else the workflow says. Undefined if neither does. */
  get asksForLogs(): boolean | undefined {
    return this.#template.archiveLocation?.archiveLogs ?? this.#workflow.spec.archiveLogs;
  }

  /** As in Argo, a workflow cannot keep its logs out of a repository that archives them. */
  get archivesLogs(): boolean {
    if (this.#own) return this.#template.archiveLocation?.archiveLogs === true;
    return this.#workflow.repository?.artifactRepository?.archiveLogs === true || this.asksForLogs === true;
  }

  locate(artifact: Artifact): Artifact {
    return relocated(artifact, () => this.folder);
  }

  /** How a status names a place in `folder`. Only a template's own store has to be spelt out for later steps. */
  recordOf(location: Location): Location {
    return this.#own ? location : keyOnly(location);
  }

  get #own(): Location | undefined {
    const { archiveLocation } = this.#template;
    return archiveLocation && isComplete(archiveLocation) ? archiveLocation : undefined;
  }
}

export function isComplete(location: Location): boolean {
  return hasStore(location) && keyOf(location) !== '';
}
