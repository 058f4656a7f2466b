import { isFailure, isFinished, type NodeStatus } from '@belay/workflow';

/** A workflow's node, nested inside the template or the retry that contains it. */
export interface Step {
  node: NodeStatus;
  readonly parent: Step | undefined;
  readonly children: Step[];
  readonly label: string;
  /** In milliseconds. */
  readonly startedAt: number;
  finishedAt: number | undefined;
}

/** Shows a tree while it grows. */
export interface View {
  show(changed: readonly Step[]): void;
  close(): void;
}

export interface ViewLook {
  /** By the clock of the tree's times. */
  readonly now: () => number;
  readonly formatDuration: (milliseconds: number) => string;
  /** Whether it is the only workflow that is shown. */
  readonly isAlone: boolean;
}

/** Argo's nodes point at what runs next. This nests them by what contains what, and leaves out groups. */
export class StepTree {
  readonly workflow: string;
  readonly roots: Step[] = [];
  readonly #byId = new Map<string, Step>();
  readonly #idByName = new Map<string, string>();
  readonly #times: 'observed' | 'stored';

  /** A node's stored times are whole seconds, so a run in this process goes by when it sees each change. */
  constructor(workflow: string, times: 'observed' | 'stored' = 'observed') {
    this.workflow = workflow;
    this.#times = times;
  }

  /** Takes in changed nodes, and returns their steps. */
  update(changed: readonly NodeStatus[], now: number): Step[] {
    const nodes = changed.filter(({ type }) => type !== 'StepGroup' && type !== 'TaskGroup');
    const fresh = new Map(
      nodes.flatMap((node) => (this.#byId.has(node.id) ? [] : [[node.id, node] as const])),
    );
    for (const { name, id } of fresh.values()) this.#idByName.set(name, id);
    for (const id of fresh.keys()) this.#add(id, fresh, now);
    return nodes.flatMap((node) => {
      const step = this.#byId.get(node.id);
      if (step === undefined) return [];
      step.node = node;
      step.finishedAt = isFinished(node) ? (step.finishedAt ?? this.#time(node.finishedAt, now)) : undefined;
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

  /** Moves a node from `fresh` into the tree, after those that contain it. */
  #add(id: string, fresh: Map<string, NodeStatus>, now: number): Step | undefined {
    const node = fresh.get(id);
    if (node === undefined) return this.#byId.get(id);
    fresh.delete(id);
    const retry = node.nodeFlag?.retried ? this.#idByName.get(node.name.replace(/\(\d+\)$/, '')) : undefined;
    const parent = this.#add(retry ?? '', fresh, now) ?? this.#add(node.boundaryID ?? '', fresh, now);
    const [label, startedAt] = [labelOf(node, this.workflow), this.#time(node.startedAt, now)];
    const step: Step = { node, parent, children: [], label, startedAt, finishedAt: undefined };
    (parent?.children ?? this.roots).push(step);
    this.#byId.set(id, step);
    return step;
  }

  #time(stored: string | undefined, now: number): number {
    return (this.#times === 'stored' && Date.parse(stored ?? '')) || now;
  }
}

/** The entrypoint and the exit handler are named after the workflow; their templates say more. */
function labelOf({ name, displayName, templateName }: NodeStatus, workflow: string): string {
  if (displayName !== name || templateName === undefined) return displayName;
  return templateName + name.slice(workflow.length).replace(/^\.onExit/, ' (exit handler)');
}

export function isLeaf({ node }: Step): boolean {
  return node.type !== 'Steps' && node.type !== 'DAG' && node.type !== 'Retry';
}
