import { BelayError } from '@belay/core';
import { asUser, WorkflowRun } from '@belay/runner';
import { hasContainer, type Progress } from '@belay/workflow';
import { connect, connectToSandbox, type Cluster } from '../cluster.ts';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { listenForInterrupts, type Interrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import { StepTree } from '../progress/step-tree.ts';
import { summaryOf } from '../progress/summary.ts';
import { openView } from '../progress/view.ts';
import type { Terminal } from '../terminal.ts';
import { loadWorkflow, type Loaded } from '../workflows/load.ts';
import { admit, readParameters } from '../workflows/submission.ts';

export interface RunOptions extends CommonOptions {
  readonly parameter?: readonly string[] | undefined;
  readonly entrypoint?: string | undefined;
  readonly executorImage?: string | undefined;
  readonly sandbox?: boolean | undefined;
  readonly strict: boolean;
}

export async function run(paths: string[], options: RunOptions, terminal: Terminal): Promise<ExitStatus> {
  if (options.sandbox && (options.kubeconfig ?? options.context) !== undefined) {
    throw new BelayError('Usage', '--sandbox cannot be used with --kubeconfig or --context', {
      remedy: 'Choose one cluster.',
    });
  }
  const { entrypoint, strict } = options;
  const parameters = readParameters(options.parameter ?? []);
  const loaded = await loadWorkflow(
    paths,
    { parameters, entrypoint, strict, namespace: options.namespace },
    terminal,
  );
  if (options.sandbox && loaded.workflow.spec.templates?.some(hasContainer)) {
    throw new BelayError(
      'Usage',
      'the sandbox has no node, so container and script steps would never start',
      {
        remedy: 'Run this workflow against a cluster.',
      },
    );
  }
  const namespace = options.namespace ?? (loaded.workflow.metadata.namespace || undefined);

  using interrupts = listenForInterrupts();
  await using cluster = options.sandbox
    ? await connectToSandbox(namespace, interrupts.first, terminal)
    : await connect(options, terminal);
  const workflow = admit(loaded.workflow, namespace ?? cluster.client.namespace);
  const { labels, annotations, status } = await execute(
    { ...loaded, workflow, executorImage: options.executorImage },
    cluster,
    interrupts,
    terminal,
  );

  if (options.output === 'json') {
    const { metadata } = workflow;
    const marks = {
      labels: { ...metadata.labels, ...labels },
      annotations: { ...metadata.annotations, ...annotations },
    };
    terminal.json({ ...loaded.document, metadata: { ...metadata, ...marks }, status });
  } else if (status.phase === 'Succeeded') {
    const outputs = status.outputs?.parameters ?? [];
    terminal.result(outputs.map(({ name, value }) => `${name}: ${terminal.secrets.conceal(value)}`));
  }
  return status.phase === 'Succeeded' ? exitStatus.done : exitStatus.failed;
}

async function execute(
  { workflow, warnings, executorImage }: Loaded & Pick<RunOptions, 'executorImage'>,
  cluster: Cluster,
  interrupts: Interrupts,
  terminal: Terminal,
): Promise<Progress> {
  const { name = '', namespace } = workflow.metadata;
  await using helm = workflow.spec.templates?.some(({ plugin }) => plugin?.helm)
    ? await (await import('../helm/for-steps.ts')).openHelmForSteps(cluster)
    : undefined;
  const startedAt = Date.now();
  const tree = new StepTree(name);
  terminal.note(`Running workflow ${name} in namespace ${namespace}`);
  const view = await openView(tree, terminal);
  const warned = new Set(warnings);
  const perform = asUser(workflow, {
    client: cluster.client,
    helm,
    pods: { executor: { image: executorImage }, images: new Map() },
    onLog: (node, line) =>
      terminal.print([`${terminal.paint(`${tree.pathOf(node)} |`, 'dim')} ${terminal.paint(line)}`]),
    onSecret: (value) => terminal.secrets.add(value),
    onWarning: (node, warning) => {
      if (!warned.has(warning)) terminal.warning(`${tree.pathOf(node)}: ${warning}`);
      warned.add(warning);
    },
  });

  interrupts.first.throwIfAborted();
  const running = new WorkflowRun(workflow, {
    perform,
    store: { save: (changed) => view.show(tree.update(changed, Date.now())) },
  });
  interrupts.first.addEventListener('abort', () => {
    terminal.note('Stopping; exit handlers will run. Press Ctrl-C again to quit at once.');
    running.shutDown('Stop');
  });
  interrupts.second.addEventListener('abort', () => running.shutDown('Terminate'));

  const final = await running.finished.finally(() => view.close());
  terminal.print(summaryOf({ tree, status: final.status, took: Date.now() - startedAt }, terminal));
  return final;
}
