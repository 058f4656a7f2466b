import { variablesFrom } from '@belay/expressions';
import type { Template } from '../../spec/schema.ts';
import { onStopOf } from '../../spec/settings.ts';
import { membersOf } from '../../spec/template-library.ts';
import { isFinished, type NodeStatus } from '../../status/types.ts';
import { kindOf } from '../../templates/kinds.ts';
import { CancelScope } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import { errorOutcome } from '../flow/call.ts';
import { runStep } from '../flow/leaves.ts';
import type { RunState } from '../run-state.ts';
import { enterTemplate } from '../scope/inputs.ts';

/** Not even Terminate cancels an undo, so it needs a deadline of its own. */
const undoTimeout = 120_000;

/** Runs a hook node for each step with `belay/on-stop: delete`, finished or not, which deletes what the step created. */
export function* undoSteps(run: RunState): Routine<void> {
  const routines = [...run.nodes.all()].flatMap((node) => {
    const template = templateOf(run, node);
    const isStep = node.type === 'Pod' && !/\.hooks\.on-stop-\d+$/.test(node.name);
    return isStep && template && onStopOf(template) ? [undo(run, node, template)] : [];
  });
  yield* run.scheduler.all(routines);
}

function templateOf(run: RunState, node: NodeStatus): Template | undefined {
  const { templateScope, templateName: template, templateRef } = node;
  if (template ?? templateRef) return run.library.find(templateScope, { template, templateRef })?.template;
  const boundary = run.nodes.byId(node.boundaryID);
  const parent = boundary && templateOf(run, boundary);
  return parent && membersOf(parent).find(({ name }) => name === memberOf(node, boundary))?.inline;
}

function memberOf({ name }: NodeStatus, boundary: NodeStatus | undefined): string {
  return /^(?:\[\d+\])?\.([-\w]+)/.exec(name.slice(boundary?.name.length))?.[1] ?? name;
}

function* undo(run: RunState, original: NodeStatus, template: Template): Routine<void> {
  const { nodes, outbox } = run;
  const name = `${original.name}.hooks.on-stop-${outbox.attempt}`;
  const resumed = nodes.named(name);
  if (resumed !== undefined && isFinished(resumed)) return;
  const boundary = nodes.byId(original.boundaryID);
  const node = nodes.ensure(
    {
      name,
      boundary,
      templateScope: original.templateScope,
      after: () => [original],
      flag: { hooked: true },
    },
    { type: 'Pod', templateName: original.templateName, templateRef: original.templateRef },
  );
  try {
    const [, called = original.name, retries = '0'] =
      (original.nodeFlag?.retried && /^(.*)\((\d+)\)$/.exec(original.name)) || [];
    const member = memberOf(original, boundary);
    const locals = variablesFrom([
      ['node.name', called],
      ['retries', retries],
      ['steps.name', member],
      ['tasks.name', member],
    ]);
    const { scope } = enterTemplate(run, {
      name: original.name,
      template,
      locals,
      boundary,
      origin: {},
      arguments: {},
      caller: run.globals.scope,
    });
    const fill = (text: string): string => scope.fill(text);
    const resource = kindOf(template)?.stepOf(template, { fill, artifacts: original.inputs?.artifacts });
    if (resource?.kind !== 'resource')
      throw new Error(`the template '${template.name}' passed validation but creates nothing`);
    const step = { kind: 'undo', resource, idempotencyKeys: outbox.idempotencyKeysOf(original.id) } as const;
    const deadline = {
      at: nodes.timeOf(node, 'startedAt') + undoTimeout,
      message: 'Deleting what the step created took too long',
    };
    const active = {
      node,
      template: { ...template, outputs: undefined },
      templateScope: original.templateScope,
      parent: boundary && templateOf(run, boundary),
      scope,
      depth: 0,
      resumed: resumed?.phase,
    };
    const outcome = yield* new CancelScope(run.scheduler).withDeadline(deadline, (cancelScope) =>
      runStep(run, { ...active, cancelScope }, step),
    );
    nodes.finish(node, outcome);
  } catch (error) {
    nodes.finish(node, errorOutcome(error));
  }
}
