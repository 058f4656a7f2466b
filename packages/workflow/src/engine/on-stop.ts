import { variablesFrom } from '@belay/expressions';
import { manifestArtifact } from '../spec/artifacts.ts';
import { membersOf } from '../spec/library.ts';
import { resourceStepOf } from '../spec/resource-step.ts';
import type { Template } from '../spec/schema.ts';
import { onStopOf } from '../spec/settings.ts';
import { isFinished, type NodeStatus } from '../status.ts';
import { errorOutcome, type Run } from './call.ts';
import { enterTemplate } from './inputs.ts';
import { work } from './leaves.ts';
import { Region } from './region.ts';
import type { Routine } from './scheduler.ts';

/** Nothing can halt it, not even Terminate, so it needs an end of its own. */
const allowed = 120_000;

/** For each step with `belay/on-stop: delete`, finished or not, a hook node that deletes what it created. */
export function* undoSteps(run: Run): Routine<void> {
  const routines = [...run.nodes.all()].flatMap((node) => {
    const template = templateOf(run, node);
    const isStep = node.type === 'Pod' && !/\.hooks\.on-stop-\d+$/.test(node.name);
    return isStep && template && onStopOf(template) ? [undo(run, node, template)] : [];
  });
  yield* run.scheduler.all(routines);
}

function templateOf(run: Run, node: NodeStatus): Template | undefined {
  const { templateScope, templateName: template, templateRef } = node;
  if (template ?? templateRef) return run.library.find(templateScope, { template, templateRef })?.template;
  const boundary = run.nodes.byId(node.boundaryID);
  const around = boundary && templateOf(run, boundary);
  return around && membersOf(around).find(({ name }) => name === memberOf(node, boundary))?.inline;
}

function memberOf({ name }: NodeStatus, boundary: NodeStatus | undefined): string {
  return /^(?:\[\d+\])?\.([-\w]+)/.exec(name.slice(boundary?.name.length))?.[1] ?? name;
}

function* undo(run: Run, done: NodeStatus, template: Template): Routine<void> {
  const { nodes, outbox } = run;
  const name = `${done.name}.hooks.on-stop-${outbox.attempt}`;
  const resumed = nodes.named(name);
  if (resumed !== undefined && isFinished(resumed)) return;
  const boundary = nodes.byId(done.boundaryID);
  const node = nodes.ensure(
    { name, boundary, home: done.templateScope, after: () => [done], flag: { hooked: true } },
    { type: 'Pod', templateName: done.templateName, templateRef: done.templateRef },
  );
  try {
    const [, called = done.name, retries = '0'] =
      (done.nodeFlag?.retried && /^(.*)\((\d+)\)$/.exec(done.name)) || [];
    const member = memberOf(done, boundary);
    const locals = variablesFrom([
      ['node.name', called],
      ['retries', retries],
      ['steps.name', member],
      ['tasks.name', member],
    ]);
    const { scope } = enterTemplate(run, {
      name: done.name,
      template,
      locals,
      boundary,
      origin: {},
      arguments: {},
      caller: run.globals,
    });
    const fill = (text: string): string => scope.fill(text);
    const step = resourceStepOf(
      template,
      fill,
      manifestArtifact(template, done.inputs?.artifacts ?? [], fill),
    );
    if (step === undefined)
      throw new Error(`the template '${template.name}' passed validation but creates nothing`);
    const deadline = {
      at: nodes.timeOf(node, 'startedAt') + allowed,
      reason: 'Deleting what the step created took too long',
    };
    const activation = {
      node,
      template: { ...template, outputs: undefined },
      home: done.templateScope,
      parent: boundary && templateOf(run, boundary),
      scope,
      depth: 0,
      resumed: resumed?.phase,
    };
    const outcome = yield* new Region(run.scheduler).until(deadline, (region) =>
      work(run, { ...activation, region }, { undo: step, marks: outbox.marksOf(done.id) }),
    );
    nodes.finish(node, outcome);
  } catch (error) {
    nodes.finish(node, errorOutcome(error));
  }
}
