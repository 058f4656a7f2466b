import { BelayError, metadataOf, type JsonObject } from '@belay/core';
import { templatesIn } from '@belay/runner';
import type { TemplateFinder, Workflow, WorkflowSnapshot } from '@belay/workflow';
import { connect, connectToSandbox, type Cluster } from '../cluster.ts';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { openArtifactStorage } from '../workflows/artifacts.ts';
import { execute } from '../workflows/execute.ts';
import { expectNoContainers } from '../workflows/limitations.ts';
import { loadWorkflow, readRunFiles } from '../workflows/load.ts';
import { parametersOf, type ParameterOptions } from '../workflows/parameters.ts';
import type { SavedRun, StateFile } from '../workflows/state.ts';
import { identityFor } from '../workflows/submission.ts';

export interface RunOptions extends CommonOptions, ParameterOptions {
  readonly entrypoint?: string | undefined;
  readonly executorImage?: string | undefined;
  readonly artifacts?: string | undefined;
  readonly sandbox?: boolean | undefined;
  readonly state?: string | undefined;
  readonly dryRun?: boolean | undefined;
  readonly exitCode?: boolean | undefined;
  readonly strict: boolean;
}

export async function run(paths: string[], options: RunOptions, terminal: Terminal): Promise<ExitStatus> {
  if (options.sandbox && (options.kubeconfig ?? options.context ?? options.state) !== undefined) {
    const other = options.state ? '--state' : '--kubeconfig or --context';
    const remedy = options.state ? 'A sandbox does not outlive its run.' : 'Choose one cluster.';
    throw new BelayError('Usage', `--sandbox cannot be used with ${other}`, { remedy });
  }
  if (options.exitCode && !options.dryRun)
    throw new BelayError('Usage', '--exit-code is for a dry run', {
      remedy: 'Add --dry-run, or leave it out.',
    });
  if (options.dryRun && (options.state ?? options.artifacts) !== undefined) {
    const reason = `--dry-run cannot be used with ${options.state ? '--state' : '--artifacts'}`;
    throw new BelayError('Usage', reason, {
      remedy: 'A dry run starts from the beginning, and writes no file.',
    });
  }
  const overrides = { parameters: await parametersOf(options), entrypoint: options.entrypoint };
  const files = await readRunFiles(paths, overrides, terminal);
  const document = files.manifest.value;
  const chosenNamespace = options.namespace ?? (metadataOf(document).namespace || undefined);
  const state = options.state === undefined ? undefined : await openState(options.state, document);

  // Before the workflow is checked, the cluster is contacted only for a template that none of the files has.
  let connecting: Promise<Cluster> | undefined;
  const connected = (): Promise<Cluster> => (connecting ??= connect(options, terminal));
  const inCluster: TemplateFinder = async (source) => {
    const { client } = await connected();
    return templatesIn(client, chosenNamespace ?? client.namespace, {})(source);
  };
  const find = files.localObjects.finder(options.sandbox ? undefined : inCluster);
  const stored = state?.saved?.status;
  const loaded = await loadWorkflow(
    files,
    { ...options, ...overrides, namespace: options.namespace, find, stored },
    terminal,
  ).catch(async (error: unknown) => {
    (await connecting?.catch(() => undefined))?.client.close();
    throw error;
  });
  if (options.sandbox && !options.dryRun) expectNoContainers(loaded.workflow);

  using interrupts = listenForInterrupts();
  await using cluster = await (options.sandbox
    ? connectToSandbox(chosenNamespace, interrupts.first, terminal)
    : connected());
  const namespace = chosenNamespace ?? cluster.client.namespace;
  if (state?.saved) state.file.expectCluster(state.saved, cluster.server, namespace);
  const identity = state?.saved?.identity ?? identityFor(loaded.workflow, namespace);
  const workflow = resumed(loaded.workflow, identity, state?.saved);
  const choice = {
    client: cluster.client,
    given: files.localObjects.configMaps,
    kept: options.artifacts,
    state: options.state,
    onWarning: (warning: string) => terminal.warning(warning),
    stored,
  };
  await using artifacts = await openArtifactStorage(workflow, choice);
  if (options.dryRun) {
    const { dryRun } = await import('../dry-run/dry-run.ts');
    const unnamed = { ...loaded.workflow, repository: artifacts.repository };
    return await dryRun(
      {
        workflow: unnamed,
        cluster,
        namespace,
        find,
        localObjects: files.localObjects,
        signal: interrupts.first,
      },
      options,
      terminal,
    );
  }
  const save =
    state &&
    ((progress: WorkflowSnapshot, shutdown: SavedRun['shutdown']) =>
      state.file.save({ digest: state.digest, server: cluster.server, identity, shutdown }, progress));
  const execution = {
    ...loaded,
    workflow: { ...workflow, repository: artifacts.repository },
    artifacts,
    cluster,
    find,
    sandbox: options.sandbox ?? false,
    stored,
    stateFile: state?.file,
    save,
    localObjects: files.localObjects,
    executorImage: options.executorImage,
  };
  const { labels, annotations, status } = await execute(execution, interrupts, terminal);

  if (options.output === 'json') {
    const { metadata } = workflow;
    const added = {
      labels: { ...metadata.labels, ...labels },
      annotations: { ...metadata.annotations, ...annotations },
    };
    terminal.json({ ...document, metadata: { ...metadata, ...added }, status });
  } else if (status.phase === 'Succeeded') {
    const outputs = status.outputs?.parameters ?? [];
    terminal.result(outputs.map(({ name, value = '' }) => `${name}: ${terminal.secrets.conceal(value)}`));
  }
  return status.phase === 'Succeeded' ? exitStatus.done : exitStatus.failed;
}

async function openState(
  path: string,
  document: JsonObject,
): Promise<{ file: StateFile; digest: string; saved: SavedRun | undefined }> {
  const states = await import('../workflows/state.ts');
  const [file, digest] = [new states.StateFile(path), states.digestOf(document)];
  return { file, digest, saved: await file.read(digest) };
}

function resumed(workflow: Workflow, identity: SavedRun['identity'], saved: SavedRun | undefined): Workflow {
  const { metadata, spec } = workflow;
  const annotations = saved ? { ...metadata.annotations, ...saved.annotations } : metadata.annotations;
  return {
    ...workflow,
    metadata: { ...metadata, ...identity, annotations },
    spec: { ...spec, shutdown: saved?.shutdown ?? spec.shutdown },
  };
}
