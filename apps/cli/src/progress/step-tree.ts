import { isFailure, isFinished, type NodeStatus } from '@belay/workflow';

/** A workflow's node, nested inside the template or the retry that contains it. */
export interface Step {
  node: NodeStatus;
  readonly parent: Step | undefined;
  readonly children: Step[];
  readonly label: string;
  /** Milliseconds: a node's own times are whole seconds. */
  readonly startedAt: number;
  finishedAt: number | undefined;
}

/** Shows a tree while it grows. */
export interface View {
  show(changed: readonly Step[]): void;
  close(): void;
}

/** Argo's nodes point at what runs next. This nests them by what contains what, and leaves out groups. */
export class StepTree {
  readonly workflow: string;
  readonly roots: Step[] = [];
  readonly #byId = new Map<string, Step>();
  readonly #byName = new Map<string, Step>();

  constructor(workflow: string) {
    this.workflow = workflow;
  }

  /** Takes in changed nodes, and returns their steps. */
  update(changed: readonly NodeStatus[], now: number): Step[] {
    const nodes = changed.filter(({ type }) => type !== 'StepGroup' && type !== 'TaskGroup');
    // A name extends its parent's, so parents go in first.
    const fresh = nodes.filter(({ id }) => !this.#byId.has(id));
    for (const node of fresh.toSorted((a, b) => depthOf(a) - depthOf(b))) this.#add(node, now);
    return nodes.flatMap((node) => {
      const step = this.#byId.get(node.id);
      if (step === undefined) return [];
      step.node = node;
      if (isFinished(node)) step.finishedAt ??= now;
      return step;
    });
  }

  /** `deploy/database/wait`: the labels from the entrypoint down. */
  pathOf(id: string): string {
    const labels: string[] = [];
    for (let step = this.#byId.get(id); step !== undefined; step = step.parent) {
      const implied = step.node.name === this.workflow || step.node.type === 'Retry';
      if (labels.length === 0 || !implied) labels.unshift(step.label);
    }
    return labels.join('/');
  }

  /** The innermost failed steps, except those whose failure was tolerated or retried. */
  rootFailures(among: readonly Step[] = this.roots): Step[] {
    return among
      .filter(({ node }) => isFailure(node.phase))
      .flatMap((step) => {
        const inner = this.rootFailures(step.node.type === 'Retry' ? step.children.slice(-1) : step.children);
        return inner.length > 0 ? inner : step;
      });
  }

  #add(node: NodeStatus, now: number): void {
    const retry = node.nodeFlag?.retried ? this.#byName.get(node.name.replace(/\(\d+\)$/, '')) : undefined;
    const parent = retry ?? this.#byId.get(node.boundaryID ?? '');
    const label = labelOf(node, this.workflow);
    const step: Step = { node, parent, children: [], label, startedAt: now, finishedAt: undefined };
    (parent?.children ?? this.roots).push(step);
    this.#byId.set(node.id, step);
    this.#byName.set(node.name, step);
  }
}

/** The entrypoint and the exit handler are named after the workflow; their templates say more. */
function labelOf({ name, displayName, templateName }: NodeStatus, workflow: string): string {
  if (displayName !== name || templateName === undefined) return displayName;
  return templateName + name.slice(workflow.length).replace(/^\.onExit/, ' (exit handler)');
}

function depthOf({ name }: NodeStatus): number {
  return name.split(/[.(]/).length;
}

export function isLeaf({ node }: Step): boolean {
  return node.type !== 'Steps' && node.type !== 'DAG' && node.type !== 'Retry';
}
