import {
  abortable,
  hasUnknown,
  onAbort,
  replaceUnknown,
  Semaphore,
  unknownValue,
  type JsonObject,
} from '@belay/core';
import {
  LockTable,
  requestHandlers,
  validators,
  WorkflowRun,
  type Runtime,
  type StepRunner,
} from '@belay/runner';
import {
  clusterOfStep,
  enclosingNames,
  inCluster,
  type Start,
  type TemplateFinder,
  type Workflow,
  type WorkflowSnapshot,
} from '@belay/workflow';
import { changesOf, secretsIn, type PredictedChange } from './changes.ts';
import type { DryRunCluster, Prediction } from './prediction.ts';
import { dryRunRequests } from './requests.ts';
import { SecretValues } from './secret-values.ts';
import { isOpaque, predictStep, withUnknowns } from './steps.ts';

export interface DryRunOptions {
  /** The workflow's own cluster. */
  readonly home: DryRunCluster;
  /** The cluster that a step names. It is asked for once a step. */
  readonly clusterNamed: (name: string) => Promise<DryRunCluster>;
  readonly find: TemplateFinder;
  /** ConfigMaps by name, which take precedence over the cluster's. */
  readonly given?: ReadonlyMap<string, JsonObject> | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onWarning: (node: string, warning: string) => void;
  readonly onSecret: (value: string) => void;
}

/** What is predicted of one node. Safe to show, once the values of `onSecret` are concealed in its texts. */
export interface PredictedNode {
  /** Why it may not run, if it or a node that contains it may not. */
  readonly assumption: string | undefined;
  /** Whether a real run does what is shown. */
  readonly known: boolean;
  readonly cluster?: string | undefined;
  readonly note: string | undefined;
  readonly changes: readonly PredictedChange[];
}

export interface DryRunResult {
  /** Its texts may hold placeholders. */
  readonly snapshot: WorkflowSnapshot;
  /** By node id. */
  readonly nodes: ReadonlyMap<string, PredictedNode>;
}

/** Walks a workflow, and changes nothing. */
export async function dryRunWorkflow(written: Workflow, options: DryRunOptions): Promise<DryRunResult> {
  const { home, signal, onWarning } = options;
  const secrets = new SecretValues(options.onSecret);
  const workflow: Workflow = {
    ...asDryRun(written, home.namespace),
    onComputed: (value, inputs) => secrets.follow(value, inputs),
  };
  const assumptions = new Map<string, string>();
  const assumptionOf = (name: string): string | undefined =>
    enclosingNames(name)
      .map((each) => assumptions.get(each))
      .findLast(Boolean);
  const predictions = new Map<string, Prediction & { readonly cluster?: string | undefined }>();
  const turns = new Semaphore(1);
  const inTurn = <T>(work: () => Promise<T>): Promise<T> => turns.run(work);
  // It holds also for a cluster that no step has named yet.
  const everywhere = { hasWaited: false, mayHaveChanged: false };
  const catchUp = ({ client: { planned } }: DryRunCluster): void => {
    planned.hasWaited ||= everywhere.hasWaited;
    planned.mayHaveChanged ||= everywhere.mayHaveChanged;
  };
  const timePasses = (mayChange: boolean): void => {
    everywhere.hasWaited = true;
    everywhere.mayHaveChanged ||= mayChange;
    catchUp(home);
  };

  const predict = async (start: Start, stopped: AbortSignal): Promise<Prediction> => {
    const name = clusterOfStep(start.step);
    if (name !== undefined && hasUnknown(name))
      return {
        result: withUnknowns(start, { phase: 'Succeeded' }),
        isUncertain: true,
        note: 'its cluster is not known yet',
      };
    const cluster = name === undefined ? home : await options.clusterNamed(name);
    catchUp(cluster);
    const mayNotRun = assumptionOf(start.nodeName) !== undefined;
    const log = cluster.client.beginStep();
    const context = {
      workflow,
      start,
      home,
      cluster,
      log,
      signal: stopped,
      onSecret: (value: string) => secrets.add(value),
      onWarning: (warning: string) =>
        onWarning(start.node, replaceUnknown(name === undefined ? warning : inCluster(name, warning))),
    };
    const prediction = await predictStep(context, mayNotRun);
    if (mayNotRun) for (const { target } of log.writes) cluster.client.planned.doubt(target);
    if (isOpaque(start.step) || cluster.client.planned.hasWaited) timePasses(isOpaque(start.step));
    return prediction;
  };
  const runStep: StepRunner = async (start, context) => {
    const { step, node, idempotencyKey } = start;
    const prediction = await inTurn(() => predict(start, context.signal));
    predictions.set(node, { ...prediction, cluster: clusterOfStep(step) });
    if (step.kind !== 'container' || !step.daemon || prediction.result.phase !== 'Succeeded')
      return prediction.result;
    context.onRunning(undefined, unknownValue(`${idempotencyKey} ip`));
    return abortable<never>(context.signal, () => undefined).catch(() => prediction.result);
  };

  const locks = new LockTable(() => Promise.resolve());
  const real = requestHandlers({
    ...options,
    client: home.client,
    workflow,
    stored: false,
    validators,
    locks,
  });
  const startedAt = Date.now();
  const runtime: Runtime = {
    runStep,
    requests: dryRunRequests(real, home, inTurn),
    store: {
      save(changed) {
        if (changed.some(({ type }) => type === 'Suspend')) timePasses(false);
      },
    },
    // No time passes, so that no deadline does.
    clock: { now: () => startedAt, setAlarm: () => () => {} },
    onAssumption: (name, reason) => void assumptions.set(name, reason),
  };
  const run = new WorkflowRun(workflow, runtime);
  const leave = onAbort(signal, () => run.detach());
  const snapshot = await run.finished.finally(leave);

  const hidden = secretsIn(predictions.values(), secrets.all);
  const nodes = new Map<string, PredictedNode>();
  for (const { id, name } of Object.values(snapshot.status.nodes ?? {})) {
    const [prediction, assumption] = [predictions.get(id), assumptionOf(name)];
    const known = assumption === undefined && !prediction?.isUncertain;
    const changes = prediction ? await changesOf(prediction, { isSure: known, secrets: hidden }) : [];
    nodes.set(id, { assumption, known, cluster: prediction?.cluster, note: prediction?.note, changes });
  }
  return { snapshot, nodes };
}

/** With a placeholder for what the real run makes up. */
function asDryRun({ metadata, spec, ...rest }: Workflow, namespace: string): Workflow {
  const name = metadata.name || (metadata.generateName ?? '').slice(0, 53) + unknownValue('the name', 'name');
  return {
    ...rest,
    metadata: { ...metadata, name, namespace, uid: unknownValue('the uid', 'name') },
    spec: { ...spec, suspend: undefined },
    isDryRun: true,
  };
}
