import type { Secrets } from '@belay/core';
import { failedByChild, isFailure, type NodeStatus, type WorkflowStatus } from '@belay/workflow';
import type { Context } from './context.ts';
import type { Subject } from './events.ts';

/** Of one workflow: a flood of them helps no one. */
const mostWarnings = 20;

/** Makes known what becomes of one Workflow: in Events, the log and the metrics. */
export class Herald {
  readonly #context: Context;
  readonly #subject: Subject;
  /** More people can read Events than can read Workflows. */
  readonly #secrets: Secrets;
  readonly #told: string[] = [];

  constructor(context: Context, subject: Subject, secrets: Secrets) {
    this.#context = context;
    this.#subject = subject;
    this.#secrets = secrets;
  }

  started(): void {
    this.#log('Running', 'workflow started');
    this.#context.events.record(this.#subject, 'Normal', 'WorkflowRunning', 'Workflow Running');
  }

  ended({ phase = 'Error', message, startedAt = '' }: WorkflowStatus): void {
    const { events, meters } = this.#context;
    this.#log(phase, 'workflow finished');
    meters.workflowFinished(phase, Math.max((Date.now() - Date.parse(startedAt)) / 1000, 0) || 0);
    if (phase === 'Succeeded')
      events.record(this.#subject, 'Normal', 'WorkflowSucceeded', 'Workflow completed');
    else events.record(this.#subject, 'Warning', 'WorkflowFailed', this.#secrets.conceal(message ?? phase));
  }

  /** Only a node that failed by itself is news, not those around it. */
  nodeEnded(node: NodeStatus): void {
    const { name, phase, message = '' } = node;
    if (isFailure(phase) && !failedByChild(node))
      this.warn(`WorkflowNode${phase}`, `${phase} node ${name}: ${message}`);
  }

  warn(reason: string, message: string): void {
    if (this.#told.length >= mostWarnings || this.#told.includes(message)) return;
    this.#told.push(message);
    this.#context.events.record(this.#subject, 'Warning', reason, this.#secrets.conceal(message));
  }

  #log(phase: string, text: string): void {
    const { namespace, name: workflow } = this.#subject;
    this.#context.log.info({ namespace, workflow, phase }, text);
  }
}
