// Which artifacts `artifactGC` deletes, and when.
import { argo } from '../names.ts';
import type { Workflow } from '../spec/schema.ts';
import { templatesOf } from '../spec/template-library.ts';
import type { WorkflowStatus } from '../status/types.ts';
import { relocated, stepFolderIn } from './repository.ts';
import type { Artifact, WorkflowArtifactGC } from './schema.ts';

/** Keeps a Workflow until its artifacts have been deleted. */
export const artifactGCFinalizer = `${argo}/artifact-gc`;

export type GCStrategy = 'OnWorkflowCompletion' | 'OnWorkflowDeletion';

export interface Garbage {
  readonly node: string;
  /** With its store, and with the workflow's `artifactGC` under its own. */
  readonly artifact: Artifact;
  readonly strategy: GCStrategy;
}

export function hasArtifactGC(workflow: Pick<Workflow, 'spec' | 'imported'>): boolean {
  return templatesOf(workflow).some(({ outputs }) =>
    outputs?.artifacts?.some((artifact) => strategyOf(artifact, workflow.spec.artifactGC)),
  );
}

/** What the workflow's own pods stored, and is to be deleted at some time. A memoized output is another workflow's. */
export function garbageIn(status: WorkflowStatus, defaults: WorkflowArtifactGC | undefined): Garbage[] {
  const folder = stepFolderIn(status.artifactRepositoryRef?.artifactRepository);
  const pods = Object.values(status.nodes ?? {}).filter(
    ({ type, memoizationStatus }) => type === 'Pod' && !memoizationStatus?.hit,
  );
  return pods.flatMap(({ id: node, outputs }) =>
    (outputs?.artifacts ?? []).flatMap((stored) => {
      const strategy = strategyOf(stored, defaults);
      const located = relocated(stored, () => folder);
      if (strategy === undefined || stored.deleted || located.http || located.artifactory) return [];
      const [own, shared] = [stored.artifactGC?.podMetadata, defaults?.podMetadata];
      const artifactGC = {
        serviceAccountName: stored.artifactGC?.serviceAccountName || defaults?.serviceAccountName,
        podMetadata: {
          labels: { ...shared?.labels, ...own?.labels },
          annotations: { ...shared?.annotations, ...own?.annotations },
        },
      };
      return { node, artifact: { ...located, artifactGC }, strategy };
    }),
  );
}

export function withDeleted(status: WorkflowStatus, deleted: readonly Garbage[]): WorkflowStatus {
  const nodes = { ...status.nodes };
  for (const {
    node: id,
    artifact: { name },
  } of deleted) {
    const node = nodes[id];
    const artifacts = node?.outputs?.artifacts?.map((each) =>
      each.name === name ? { ...each, deleted: true } : each,
    );
    if (node) nodes[id] = { ...node, outputs: { ...node.outputs, artifacts } };
  }
  return { ...status, nodes };
}

/** Undefined if it is never deleted. */
export function strategyOf(
  { artifactGC }: Artifact,
  defaults: WorkflowArtifactGC | undefined,
): GCStrategy | undefined {
  const strategy = artifactGC?.strategy || defaults?.strategy;
  return strategy === 'Never' ? undefined : strategy || undefined;
}
