// Reads from a stored workflow what it has done to a cluster. Nothing is run or decided.
import { BelayError, type JsonObject } from '@belay/core';
import type { Workflow } from '../spec/schema.ts';
import { isFailure, isFinished, isStep, type NodeStatus, type WorkflowStatus } from '../status/types.ts';
import type { Step } from '../templates/kinds.ts';
import { createRunState } from './create-run-state.ts';
import { exposeResult } from './lifecycle/entrypoint.ts';
import { isUndo } from './lifecycle/on-stop.ts';
import { prepare } from './lifecycle/prepare.ts';
import { storedTime } from './nodes/node-tree.ts';
import type { RunState } from './run-state.ts';
import { nodeSourceOf, restoreStep } from './scope/restore.ts';

export interface StoredStep {
  readonly node: NodeStatus;
  /** With its tags filled, or why they cannot be filled now. */
  readonly step: Step | BelayError;
  /** Of each attempt at the workflow, the latest first. */
  readonly idempotencyKeys: readonly string[];
}

export interface StoredWork {
  /** The workflow's volume claims and its disruption budget. */
  readonly owned: readonly JsonObject[];
  /** The resource and Helm steps that have begun to act, oldest first. Each is restored only when it is reached. */
  readonly steps: Iterable<StoredStep>;
}

/** The state of a workflow that has started, with its global variables resolved. */
export function restoreRun(workflow: Workflow, stored: WorkflowStatus, now: number): RunState {
  const run = createRunState(workflow, stored, now, {
    startedAt: () => storedTime(stored.startedAt, now),
    onRevised() {},
  });
  // For a workflow that has started, this ends without waiting.
  prepare(run, true, () => {}).next();
  const root = run.nodes.named(run.metadata.name ?? '');
  if (root && isFinished(root)) exposeResult(run, isFailure(root.phase) ? root.phase : 'Succeeded');
  return run;
}

export function storedWork(workflow: Workflow, stored: WorkflowStatus, now: number): StoredWork {
  const nodes = Object.values(stored.nodes ?? {});
  if (nodes.length === 0) return { owned: [], steps: [] };
  const run = restoreRun(workflow, stored, now);
  const { compare } = new Intl.Collator('en', { numeric: true });
  const begun = nodes
    .filter(hasBegun)
    .sort((a, b) => compare(a.startedAt ?? '', b.startedAt ?? '') || compare(a.name, b.name));
  return { owned: [...run.owned.claims, ...run.owned.budgets], steps: stepsOf(run, begun) };
}

function hasBegun(node: NodeStatus): boolean {
  const isIdle = ['Skipped', 'Omitted'].includes(node.phase) || node.synchronizationStatus !== undefined;
  return isStep(node) && !isIdle && !isUndo(node) && !node.memoizationStatus?.hit;
}

function* stepsOf(run: RunState, nodes: readonly NodeStatus[]): Generator<StoredStep> {
  for (const node of nodes) {
    const source = nodeSourceOf(run, node);
    if (!source || !(source.template.resource ?? source.template.plugin)) continue;
    let step: Step | BelayError | undefined;
    try {
      step = restoreStep(run, source).step;
    } catch (error) {
      if (!(error instanceof BelayError)) throw error;
      step = error;
    }
    if (step) yield { node, step, idempotencyKeys: run.outbox.idempotencyKeysOf(node.id) };
  }
}
