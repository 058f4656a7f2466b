import type { Authored, Scope } from '@belay/expressions';
import type { Step, Template } from '../spec/schema.ts';
import { exitHandlerOf } from '../spec/settings.ts';
import type { NodePhase, NodeStatus } from '../status.ts';
import { errorOutcome, templateNamed, type Activation, type Call, type Ended, type Run } from './call.ts';
import type { Outcome, Place } from './node-tree.ts';
import { outputParameters } from './outputs.ts';
import type { Routine } from './scheduler.ts';
import { Slots } from './slots.ts';

export function continuesOn({ continueOn }: Step, phase: NodePhase): boolean {
  return (
    (phase === 'Failed' && continueOn?.failed === true) || (phase === 'Error' && continueOn?.error === true)
  );
}

/** The steps or tasks of one Steps or DAG node: runs them, and lets later ones see how they ended. */
export class Members {
  readonly #run: Run;
  readonly #boundary: Activation;
  readonly #prefix: 'steps' | 'tasks';
  readonly #slots: Slots;
  readonly #scope: Scope;
  readonly #ended = new Map<string, { member: Step; node: NodeStatus }>();

  constructor(run: Run, boundary: Activation, prefix: 'steps' | 'tasks') {
    this.#run = run;
    this.#boundary = boundary;
    this.#prefix = prefix;
    this.#slots = new Slots(run.scheduler, boundary.template.parallelism);
    this.#scope = boundary.scope.with((name) => this.#variable(name));
  }

  /** Runs a member and then its exit handler, which delays what follows but changes no result. */
  *run(member: Step, place: Place): Routine<Ended> {
    const run = this.#run;
    const call: Call = {
      ...place,
      template: templateNamed(run, member.template),
      arguments: member.arguments?.parameters ?? [],
      caller: this.#scope,
      locals: (name) => (name === `${this.#prefix}.name` ? member.name : undefined),
      region: this.#boundary.region,
      slots: this.#slots,
      resultIsUsed: resultsUsedIn(this.#boundary.template).has(member.name),
      depth: this.#boundary.depth + 1,
    };
    const node = yield* run.invoke(call);
    if (node === undefined) return undefined;
    this.#ended.set(member.name, { member, node });

    const handler = exitHandlerOf(member, run.arguments);
    if (handler !== undefined && node.type !== 'Skipped') {
      yield* run.invoke({
        ...call,
        name: `${node.name}.onExit`,
        after: () => [node],
        flag: { hooked: true },
        template: templateNamed(run, handler.template),
        arguments: handler.arguments,
        region: run.handlers,
        resultIsUsed: false,
      });
    }
    return node;
  }

  omit(member: Step, place: Place): NodeStatus {
    const { nodes } = this.#run;
    const node = nodes.ensure(place, { type: 'Skipped', templateName: member.template });
    this.#ended.set(member.name, { member, node });
    return nodes.finish(node, { phase: 'Omitted', message: 'omitted: depends condition not met' });
  }

  /** How the boundary ends, given the nodes that it ended with and the failure, if any, that counts. */
  outcome(last: readonly NodeStatus[], failure: Outcome | undefined): Outcome {
    const outboundNodes = [...new Set(last.flatMap((node) => this.#run.nodes.ends(node)))].map(
      ({ id }) => id,
    );
    const { region, template } = this.#boundary;
    if (region.halted !== undefined) return { phase: 'Failed', message: region.halted, outboundNodes };
    if (failure !== undefined) return { ...failure, outboundNodes };
    try {
      const parameters = outputParameters(template, this.#scope);
      return { phase: 'Succeeded', outputs: parameters && { parameters }, outboundNodes };
    } catch (error) {
      return { ...errorOutcome(error), outboundNodes };
    }
  }

  #variable(name: string): string | Authored | undefined {
    const [, prefix, memberName = '', field = ''] = /^([^.]*)\.([^.]*)\.(.*)$/.exec(name) ?? [];
    const ended = prefix === this.#prefix ? this.#ended.get(memberName) : undefined;
    if (ended === undefined) return undefined;
    const node = this.#run.nodes.lastAttempt(ended.node);
    if (field === 'status') return node.phase;
    if (field === 'exitCode') return node.outputs?.exitCode;
    if (field === 'outputs.result') return node.outputs?.result;
    if (field === 'hostNodeName') return node.hostNodeName;
    if (field === 'id' || field === 'startedAt' || field === 'finishedAt') return node[field];

    const isIt = (output: { name: string }): boolean => field === `outputs.parameters.${output.name}`;
    const value = node.outputs?.parameters?.find(isIt)?.value;
    if (value !== undefined || node.phase === 'Succeeded') return value;
    const fallback = templateNamed(this.#run, ended.member.template).outputs?.parameters?.find(isIt)
      ?.valueFrom?.default;
    return fallback === undefined ? undefined : { authored: fallback, scope: this.#run.globals };
  }
}

export function childFailed(child: NodeStatus): string {
  return `child '${child.id}' failed`;
}

const usedResults = new WeakMap<Template, ReadonlySet<string | undefined>>();

/** The members whose `outputs.result` the template mentions. Only theirs is worth capturing. */
function resultsUsedIn(template: Template): ReadonlySet<string | undefined> {
  const mentions = (): Iterable<RegExpMatchArray> =>
    JSON.stringify(template).matchAll(/(?:steps|tasks)\.([-\w]+)\.outputs\.result/g);
  const names = usedResults.get(template) ?? new Set(Array.from(mentions(), ([, name]) => name));
  usedResults.set(template, names);
  return names;
}
