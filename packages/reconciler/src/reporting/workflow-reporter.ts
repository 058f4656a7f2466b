import { statusOf, type KubeObject, type Secrets } from '@belay/core';
import { failedByChild, isFailure, isFinished, type NodeStatus, type WorkflowStatus } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import type { InvolvedWorkflow } from './event-recorder.ts';
import { possibleSecretsIn } from './output-secrets.ts';

const maxWarnings = 20;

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
  #hasStarted: boolean;

  constructor(dependencies: Dependencies, object: KubeObject, secrets: Secrets) {
    const { name, namespace, uid } = object.metadata;
    this.#dependencies = dependencies;
    this.#workflow = { name, namespace, uid };
    this.#secrets = secrets;
    this.#hasStarted = (statusOf(object).phase || 'Pending') !== 'Pending';
  }

  /** Reports the workflow's start, and each node that failed by itself and not through a child. */
  progressed(status: WorkflowStatus, changed: readonly NodeStatus[]): void {
    this.#nodes = status.nodes;
    if (!this.#hasStarted && status.phase !== 'Pending') {
      this.#hasStarted = true;
      this.#log('Running', 'workflow started');
      this.#record('Normal', 'WorkflowRunning', 'Workflow Running');
    }
    const failed = changed.filter((node) => isFailure(node.phase) && !failedByChild(node));
    for (const { name, phase, message = '' } of failed)
      this.warn(`WorkflowNode${phase}`, `${phase} node ${name}: ${message}`);
  }

  finished({ phase = 'Error', message = phase, startedAt = '', nodes }: WorkflowStatus): void {
    this.#nodes = nodes ?? this.#nodes;
    const seconds = Math.max((Date.now() - Date.parse(startedAt)) / 1000, 0) || 0;
    this.#log(phase, 'workflow finished');
    this.#dependencies.meters.workflowFinished(phase, seconds);
    if (phase === 'Succeeded') this.#record('Normal', 'WorkflowSucceeded', 'Workflow completed');
    else this.#record('Warning', 'WorkflowFailed', this.#conceal(message));
  }

  warn(reason: string, message: string): void {
    if (this.#warnings.length >= maxWarnings || this.#warnings.includes(message)) return;
    this.#warnings.push(message);
    this.#record('Warning', reason, this.#conceal(message));
  }

  #conceal(message: string): string {
    for (const node of Object.values(this.#nodes ?? {})) {
      if (!isFinished(node) || this.#concealed.has(node.id)) continue;
      this.#concealed.add(node.id);
      for (const text of possibleSecretsIn(node)) this.#secrets.add(text);
    }
    return this.#secrets.conceal(message);
  }

  #record(type: 'Normal' | 'Warning', reason: string, message: string): void {
    this.#dependencies.events.record(this.#workflow, type, reason, message);
  }

  #log(phase: string, text: string): void {
    const { namespace, name: workflow } = this.#workflow;
    this.#dependencies.log.info({ namespace, workflow, phase }, text);
  }
}
