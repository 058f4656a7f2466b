import { replaceUnknown } from '@belay/core';
import { DryRunClient, dryRunWorkflow, PlannedCluster, type DryRunCluster } from '@belay/dry-run';
import type { TemplateFinder, Workflow } from '@belay/workflow';
import type { Cluster } from '../cluster.ts';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { helmForSteps } from '../helm/for-steps.ts';
import type { CommonOptions } from '../options.ts';
import { inRunOrder } from '../progress/run-order.ts';
import { StepTree } from '../progress/step-tree.ts';
import type { Terminal } from '../terminal.ts';
import { Contexts } from '../workflows/contexts.ts';
import type { LocalObjects } from '../workflows/local-objects.ts';
import { reportOf, summaryOf } from './report.ts';

export interface LocalDryRun {
  readonly workflow: Workflow;
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly find: TemplateFinder;
  readonly localObjects: LocalObjects;
  readonly signal: AbortSignal;
}

/** `belay run --dry-run` */
export async function dryRun(
  { workflow, cluster, namespace, find, localObjects, signal }: LocalDryRun,
  options: CommonOptions & { readonly exitCode?: boolean | undefined },
  terminal: Terminal,
): Promise<ExitStatus> {
  await using contexts = new Contexts(cluster, terminal);
  await contexts.expectNamedIn(workflow);
  await using helm = helmForSteps(cluster);
  const clients: DryRunClient[] = [];
  const byServer = new Map<string, PlannedCluster>();
  const dryly = ({ access }: Pick<Cluster, 'access'>, openHelm: DryRunCluster['helm']): DryRunCluster => {
    const planned = byServer.get(access.endpoint.server) ?? new PlannedCluster();
    byServer.set(access.endpoint.server, planned);
    const client = new DryRunClient(access, planned);
    clients.push(client);
    return { client, helm: openHelm, namespace: access.namespace };
  };
  const home = dryly(cluster, helm.open);
  const byContext = new Map([[cluster.context, home]]);
  const warnings = new Map<string, string>();
  const result = await dryRunWorkflow(workflow, {
    home: { ...home, namespace },
    async clusterNamed(name) {
      const context = await contexts.open(name);
      const opened = byContext.get(name) ?? dryly(context, context.helm);
      byContext.set(name, opened);
      return opened;
    },
    find,
    given: localObjects.configMaps,
    signal,
    onWarning: (node, warning) => void warnings.set(warning, warnings.get(warning) ?? node),
    onSecret: (value) => terminal.secrets.add(value),
  }).finally(() => clients.forEach((client) => client.close()));

  const { phase = 'Error', message, nodes = {}, outputs } = result.snapshot.status;
  const all = inRunOrder(nodes);
  const tree = new StepTree(all[0]?.name ?? '');
  tree.update(all, 0);
  for (const [warning, node] of warnings)
    terminal.warning(`${replaceUnknown(tree.pathOf(node))}: ${warning}`);
  const show = (text: string): string => terminal.secrets.conceal(replaceUnknown(text));
  const { steps, lines } = reportOf(result, tree, (text) => terminal.secrets.conceal(text));
  const differs = steps.some(
    ({ known, changes }) => !known || changes.some(({ action }) => action !== 'ignore'),
  );
  const values = (outputs?.parameters ?? []).map(({ name, value = '' }) => ({ name, value: show(value) }));
  const [failed] = phase === 'Succeeded' ? [] : tree.rootFailures();
  const cause = failed
    ? `${tree.pathOf(failed.node.id)}: ${failed.node.message ?? failed.node.phase}`
    : message;
  if (options.output === 'json')
    terminal.json({
      dryRun: true,
      phase,
      message: cause && show(cause),
      differs,
      steps,
      outputs: values,
      warnings: terminal.warnings,
    });
  else
    terminal.result([
      ...lines,
      '',
      ...values.map(({ name, value }) => `${name}: ${value}`),
      ...(phase === 'Succeeded'
        ? []
        : [`The workflow would end as ${phase}${cause ? `: ${show(cause)}` : ''}`]),
      `${summaryOf(steps)}. This was a dry run; nothing was changed.`,
    ]);
  return phase !== 'Succeeded' || (options.exitCode && differs) ? exitStatus.failed : exitStatus.done;
}
