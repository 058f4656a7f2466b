// Where the artifacts of `belay run` go: into a repository, or else into a folder of this machine's.
import { randomUUID } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Duplex } from 'node:stream';
import type { ObjectStore } from '@belay/artifacts';
import { BelayError, messageOf, type JsonObject } from '@belay/core';
import { hasStatus, type KubeClient } from '@belay/kube';
import { findRepository } from '@belay/runner';
import {
  hasContainer,
  templatesOf,
  usesArtifacts,
  type RepositoryStatus,
  type Workflow,
  type WorkflowStatus,
} from '@belay/workflow';

export interface ArtifactStorage extends AsyncDisposable {
  readonly repository?: RepositoryStatus | undefined;
  readonly localStore?: ObjectStore | undefined;
  readonly serveArtifacts?: ((connection: Duplex) => Promise<void>) | undefined;
}

interface Choice {
  readonly client: KubeClient;
  readonly given: ReadonlyMap<string, JsonObject>;
  /** `--artifacts` */
  readonly kept: string | undefined;
  /** `--state`. A run that may be continued keeps its artifacts beside that file. */
  readonly state: string | undefined;
  readonly stored: WorkflowStatus | undefined;
  readonly onWarning: (warning: string) => void;
}

export async function openArtifactStorage(workflow: Workflow, choice: Choice): Promise<ArtifactStorage> {
  const { kept, state, stored } = choice;
  if (!usesArtifacts(workflow) && !templatesOf(workflow).some(hasContainer))
    return { async [Symbol.asyncDispose]() {} };
  // A run that is continued keeps to what it began with.
  const repository = stored?.phase
    ? stored.artifactRepositoryRef
    : kept === undefined
      ? await repositoryOf(workflow, choice)
      : undefined;
  const lasting = kept ?? (state && `${state}.artifacts`);
  const folder = lasting ? resolve(lasting) : join(tmpdir(), `belay-artifacts-${randomUUID()}`);
  if (kept !== undefined) {
    await mkdir(folder, { recursive: true }).catch((cause: unknown) => {
      throw new BelayError('Usage', messageOf(cause), {
        object: '--artifacts',
        remedy: 'Name a folder that can be written to.',
      });
    });
  }
  const { folderStore, serveFolder } = await import('@belay/artifacts');
  return {
    repository,
    localStore: folderStore(folder),
    serveArtifacts: (connection) => serveFolder(connection, folder),
    [Symbol.asyncDispose]: async () => (lasting ? undefined : rm(folder, { recursive: true, force: true })),
  };
}

/** Someone who may not read the namespace's default repository does without it. */
function repositoryOf(workflow: Workflow, source: Choice): Promise<RepositoryStatus | undefined> {
  const { spec, metadata } = workflow;
  return findRepository(source, workflow, [metadata.namespace], { onWarning: source.onWarning }).catch(
    (error: unknown) => {
      if (spec.artifactRepositoryRef || !hasStatus(error, 403)) throw error;
      return undefined;
    },
  );
}
