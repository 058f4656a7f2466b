import { formatDuration } from '@belay/core';
import { asUser, createRuntime, LockTable, semaphoresIn, WorkflowRun } from '@belay/runner';
import {
  templatesOf,
  type Shutdown,
  type TemplateFinder,
  type WorkflowSnapshot,
  type WorkflowStatus,
} from '@belay/workflow';
import type { Cluster } from '../cluster.ts';
import { helmForSteps } from '../helm/for-steps.ts';
import type { Interrupts } from '../interrupts.ts';
import { StepTree } from '../progress/step-tree.ts';
import { summaryOf } from '../progress/summary.ts';
import { openView } from '../progress/view.ts';
import type { Terminal } from '../terminal.ts';
import type { ArtifactStorage } from './artifacts.ts';
import { Contexts } from './contexts.ts';
import { reviewingLateTemplates } from './late-templates.ts';
import type { LoadedWorkflow } from './load.ts';
import type { LocalObjects } from './local-objects.ts';
import type { StateFile } from './state.ts';

export interface LocalRun extends LoadedWorkflow {
  readonly cluster: Cluster;
  readonly localObjects: LocalObjects;
  readonly find: TemplateFinder;
  readonly artifacts: ArtifactStorage;
  readonly sandbox: boolean;
  readonly executorImage: string | undefined;
  /** What an earlier run saved. */
  readonly stored: WorkflowStatus | undefined;
  readonly stateFile: StateFile | undefined;
  readonly save: ((progress: WorkflowSnapshot, shutdown: Shutdown | undefined) => Promise<void>) | undefined;
}

/** Runs a workflow from this machine, and shows its progress. */
export async function execute(
  execution: LocalRun,
  interrupts: Interrupts,
  terminal: Terminal,
): Promise<WorkflowSnapshot> {
  const { workflow, cluster, find, sandbox, stored, stateFile, save } = execution;
  const { name = '', namespace } = workflow.metadata;
  const { client } = cluster;
  await using contexts = new Contexts(cluster, terminal);
  await contexts.expectNamedIn(workflow);
  await stateFile?.expectContexts((context) => contexts.locate(context));
  await using helm = helmForSteps(cluster);
  if (templatesOf(workflow).some(({ plugin }) => plugin?.helm)) await helm.open();
  const startedAt = Date.now();
  const tree = new StepTree(name);
  tree.update(Object.values(stored?.nodes ?? {}), startedAt);
  const verb =
    stored === undefined ? 'Running' : stored.finishedAt ? 'Nothing is left to do for' : 'Continuing';
  terminal.note(`${verb} workflow ${name} in namespace ${namespace}`);
  const view = await openView(tree, terminal);
  const warned = new Set(execution.warnings);
  const warnOnce = (warning: string, line = warning): void => {
    if (!warned.has(warning)) terminal.warning(line);
    warned.add(warning);
  };
  const onWarning = (node: string, warning: string): void =>
    warnOnce(warning, `${tree.pathOf(node)}: ${warning}`);
  const configMaps = { client, given: execution.localObjects.configMaps };
  const locks = new LockTable(semaphoresIn(configMaps));
  let shutdown = workflow.spec.shutdown || undefined;
  const runtime = createRuntime(workflow, {
    ...configMaps,
    placement: asUser({
      helm: helm.open,
      async openCluster(context) {
        await stateFile?.saveContext(await contexts.locate(context));
        return contexts.open(context);
      },
      localStore: execution.artifacts.localStore,
      serveArtifacts: execution.artifacts.serveArtifacts,
      keepsPods: save !== undefined,
      interrupted: interrupts.first,
      onLog: (node, line) =>
        terminal.print([`${terminal.paint(`${tree.pathOf(node)} |`, 'dim')} ${terminal.paint(line)}`]),
    }),
    podSettings: () => ({ executor: { image: execution.executorImage }, images: new Map() }),
    locks,
    find,
    store: {
      async save(changed, snapshot, revised) {
        if (changed.length > 0 || revised) await save?.(snapshot(), shutdown);
        view.show(tree.update(changed, Date.now()));
      },
    },
    onWarning,
    onSecret: (value) => terminal.secrets.add(value),
  });
  const template = reviewingLateTemplates(runtime.requests.template, {
    workflow,
    sandbox,
    onWarning: warnOnce,
  });

  interrupts.first.throwIfAborted();
  const running = new WorkflowRun(
    workflow,
    { ...runtime, requests: { ...runtime.requests, template } },
    stored,
  );
  interrupts.first.addEventListener('abort', () => {
    terminal.note('Stopping; exit handlers will run. Press Ctrl-C again to quit at once.');
    running.shutDown((shutdown = 'Stop'));
  });
  interrupts.second.addEventListener('abort', () => running.shutDown((shutdown = 'Terminate')));

  const final = await running.finished.finally(() => {
    view.close();
    locks.close();
  });
  terminal.print(
    summaryOf({ tree, status: final.status, took: formatDuration(Date.now() - startedAt) }, terminal),
  );
  return final;
}
