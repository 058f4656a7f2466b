// What a test remembers about each node, beyond the status.
import type { FieldPath } from '@belay/core';
import type { Template, Workflow } from '../spec/schema.ts';
import { membersOf, TemplateLibrary, templateScopeOf } from '../spec/template-library.ts';
import { isFinished, type NodeStatus, type WorkflowStatus } from '../status/types.ts';
import type { Step } from '../templates/kinds.ts';
import { TestAborted } from './failure.ts';
import { formatStepPath, pathOf, templateNameOf, type NamedNode } from './step-path.ts';

export interface NodeRecord extends NamedNode {
  node: NodeStatus;
  /** Whether it is the entrypoint, whose name is not in the paths of the steps inside it. */
  readonly isRoot: boolean;
  /** The Steps or DAG node around it. */
  readonly boundary: NodeRecord | undefined;
  /** The numbers of the decisions that began and ended it, which order what the clock cannot. */
  began: number;
  ended?: number;
  /** What it asked the runtime to do. */
  step?: Step;
}

/** Far below the engine's own limit, so that a workflow without an end fails within seconds. */
const maxNodes = 20_000;
const maxAttempts = 1000;
const maxRecursions = 1000;

const groupTypes = new Set(['StepGroup', 'TaskGroup', 'Container']);

/** Has a record for each node that a test can name. */
export class NodeRecords {
  readonly #workflow: Workflow;
  readonly #at: FieldPath;
  readonly #byId = new Map<string, NodeRecord>();
  #library: TemplateLibrary | undefined;
  #decisions = 0;
  #recursions = 0;

  /** `at` is where the test is in its file. */
  constructor(workflow: Workflow, at: FieldPath) {
    this.#workflow = workflow;
    this.#at = at;
  }

  /** In the order in which they began. */
  get all(): NodeRecord[] {
    return [...this.#byId.values()];
  }

  get(id: string): NodeRecord {
    const record = this.#byId.get(id);
    if (record === undefined) throw new Error(`the engine has not reported the node ${id}`);
    return record;
  }

  /** Throws `TestAborted` when the workflow turns out to have no end. */
  update(changed: readonly NodeStatus[]): NodeRecord[] {
    const decision = this.#decisions++;
    const steps = changed.filter(({ type }) => !groupTypes.has(type));
    return steps.map((node) => {
      const record = this.#byId.get(node.id) ?? this.#add(node, decision);
      record.node = node;
      if (isFinished(node)) record.ended ??= decision;
      if (node.type === 'Skipped' && node.message?.startsWith('Maximum recursion depth'))
        this.#abort('the workflow recurses until it reaches the limit on depth', record);
      return record;
    });
  }

  /** A step that has waited for a lock begins only now. */
  noteStart(record: NodeRecord, step: Step): void {
    record.step = step;
    record.began = this.#decisions - 1;
  }

  /** `status` is asked for only if the template was imported while the workflow ran. */
  templateOf(record: NodeRecord, status: () => WorkflowStatus): Template | undefined {
    const { node, path, boundary } = record;
    const reference = { template: node.templateName, templateRef: node.templateRef };
    if ((reference.template ?? reference.templateRef) === undefined) {
      const outer = boundary && this.templateOf(boundary, status);
      return outer && membersOf(outer).find(({ name }) => name === path.at(-1)?.name)?.inline;
    }
    const library = (this.#library ??= new TemplateLibrary(this.#workflow));
    if (library.find(node.templateScope, reference) === undefined) library.add(status().storedTemplates);
    return library.find(node.templateScope, reference)?.template;
  }

  #add(node: NodeStatus, began: number): NodeRecord {
    const { metadata, spec } = this.#workflow;
    const inner = pathOf(node.name.slice(metadata.name?.length));
    const isRoot = inner.length === 0;
    const path = isRoot ? [{ name: spec.entrypoint ?? '' }] : inner;
    const record = {
      node,
      path,
      name: formatStepPath(path),
      isRoot,
      boundary: this.#byId.get(node.boundaryID ?? ''),
      began,
    };
    this.#byId.set(node.id, record);
    if (node.nodeFlag?.retried && node.name.endsWith(`(${maxAttempts})`))
      this.#abort(`the workflow is still retrying after ${maxAttempts} attempts`, record);
    if (isRecursion(record) && ++this.#recursions > maxRecursions)
      this.#abort(`the workflow is still recursing after ${maxRecursions} calls`, record);
    if (this.#byId.size > maxNodes)
      this.#abort(`the workflow is still growing at ${maxNodes} steps, the limit of a test`, record);
    return record;
  }

  #abort(reason: string, { path }: NodeRecord): never {
    const shown = path.length > 6 ? [...path.slice(0, 3), { name: '...' }, ...path.slice(-3)] : path;
    throw new TestAborted({ path: this.#at, message: `${reason}, at ${formatStepPath(shown)}` });
  }
}

function isRecursion({ node, boundary }: NodeRecord): boolean {
  const template = (node.type === 'Steps' || node.type === 'DAG') && templateNameOf(node);
  for (let outer = boundary; template && outer; outer = outer.boundary)
    if (templateNameOf(outer.node) === template && scopeOf(outer.node) === scopeOf(node)) return true;
  return false;
}

function scopeOf({ templateRef, templateScope }: NodeStatus): string {
  return templateRef ? templateScopeOf(templateRef) : templateScope;
}
