import { statusOf, type KubeObject, type Secrets } from '@belay/core';
import {
  failedByChild,
  isFailure,
  isFinished,
  isStep,
  possibleSecretsIn,
  type NodeStatus,
  type Samples,
  type WorkflowStatus,
} from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import type { EventFields, InvolvedWorkflow } from './event-recorder.ts';
import { nodeEvent } from './node-event.ts';

const maxWarnings = 20;
/** How many changes of one workflow's nodes become Events. */
const maxNodeEvents = 500;

/** Reports what has been stored of one Workflow, in Events, the log and the metrics. */
export class WorkflowReporter {
  readonly #dependencies: Dependencies;
  readonly #workflow: InvolvedWorkflow;
  /** These are concealed, because more people can read Events than can read Workflows. */
  readonly #secrets: Secrets;
  readonly #warnings: string[] = [];
  /** The nodes whose outputs are among the secrets. They are read only when an Event needs them. */
  readonly #concealed = new Set<string>();
  #nodes: WorkflowStatus['nodes'];
  #areOutputsRead = false;
  #nodeEvents = 0;
  #hasStarted: boolean;

  constructor(dependencies: Dependencies, object: KubeObject, secrets: Secrets) {
    const { name, namespace, uid } = object.metadata;
    this.#dependencies = dependencies;
    this.#workflow = { name, namespace, uid };
    this.#secrets = secrets;
    this.#hasStarted = (statusOf(object).phase || 'Pending') !== 'Pending';
  }

  /** What an earlier run has stored has been reported already. */
  resumeFrom({ nodes }: WorkflowStatus): void {
    this.#nodes = nodes;
  }

  /** Reports the workflow's start, and each node whose phase differs from that in the last status. */
  progressed(status: WorkflowStatus): void {
    const before = this.#nodes;
    this.#nodes = status.nodes;
    this.#areOutputsRead = false;
    if (!this.#hasStarted && status.phase !== 'Pending') {
      this.#hasStarted = true;
      this.#log('Running', 'workflow started');
      this.#recordOwn({ type: 'Normal', reason: 'WorkflowRunning', message: 'Workflow Running' });
    }
    for (const node of Object.values(status.nodes ?? {})) {
      const { phase = 'Pending' } = before?.[node.id] ?? {};
      if (node.phase !== phase && node.phase !== 'Pending') this.#reportNode(node, phase === 'Pending');
    }
  }

  measured(node: string, { samples, problems }: Samples): void {
    const { namespace = '' } = this.#workflow;
    const refusals = this.#dependencies.meters.custom.record({ namespace, workflow: this, node }, samples);
    for (const problem of [...problems, ...refusals]) this.warn('MetricsError', problem);
  }

  /** This replica is done with the run. */
  close(): void {
    this.#dependencies.meters.custom.forget(this);
  }

  finished({ phase = 'Error', message = phase, startedAt = '', nodes }: WorkflowStatus): void {
    this.#nodes = nodes ?? this.#nodes;
    this.#areOutputsRead = false;
    const seconds = Math.max((Date.now() - Date.parse(startedAt)) / 1000, 0) || 0;
    this.#log(phase, 'workflow finished');
    this.#dependencies.meters.workflowFinished(this.#workflow.namespace ?? '', phase, seconds);
    if (phase === 'Succeeded')
      this.#recordOwn({ type: 'Normal', reason: 'WorkflowSucceeded', message: 'Workflow completed' });
    else this.#recordOwn({ type: 'Warning', reason: 'WorkflowFailed', message: this.#conceal(message) });
  }

  warn(reason: string, message: string): void {
    if (this.#takeWarning(message))
      this.#dependencies.events.record(this.#workflow, {
        type: 'Warning',
        reason,
        message: this.#conceal(message),
      });
  }

  #takeWarning(message: string): boolean {
    if (this.#warnings.length >= maxWarnings || this.#warnings.includes(message)) return false;
    this.#warnings.push(message);
    return true;
  }

  #reportNode(node: NodeStatus, wasPending: boolean): void {
    const { log, meters, events, config } = this.#dependencies;
    const { namespace = '', name: workflow } = this.#workflow;
    const { id, phase, message = '' } = node;
    log.debug({ namespace, workflow, node: id, phase }, 'node changed');
    if (isStep(node) && isFinished(node)) meters.stepFinished(namespace, phase);
    // By default only for a step with a pod. For one without, Events would cost more than the step does.
    const { enabled = node.hostNodeName !== undefined || undefined } = config().nodeEvents ?? {};
    if (enabled === false) return;
    const conceal = (text: string): string => this.#conceal(text);
    const isCause = isFailure(phase) && !failedByChild(node) && this.#takeWarning(`${id} ${message}`);
    const hasRoom = enabled && this.#nodeEvents++ < maxNodeEvents;
    // As in Argo, a node that has ended is always said to have run.
    if (hasRoom && wasPending && isFinished(node))
      events.recordWhenIdle(
        this.#workflow,
        nodeEvent({ ...node, phase: 'Running', message: undefined }, conceal),
      );
    if (isCause) events.record(this.#workflow, nodeEvent(node, conceal));
    else if (hasRoom) events.recordWhenIdle(this.#workflow, nodeEvent(node, conceal));
  }

  #conceal(message: string): string {
    for (const node of this.#areOutputsRead ? [] : Object.values(this.#nodes ?? {})) {
      if (!isFinished(node) || this.#concealed.has(node.id)) continue;
      this.#concealed.add(node.id);
      for (const text of possibleSecretsIn(node)) this.#secrets.add(text);
    }
    this.#areOutputsRead = true;
    return this.#secrets.conceal(message);
  }

  #recordOwn(fields: EventFields): void {
    const { events, config } = this.#dependencies;
    if (config().workflowEvents?.enabled !== false) events.record(this.#workflow, fields);
  }

  #log(phase: string, text: string): void {
    const { namespace, name: workflow } = this.#workflow;
    this.#dependencies.log.info({ namespace, workflow, phase }, text);
  }
}
