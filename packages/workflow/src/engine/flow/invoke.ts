import { BelayError } from '@belay/core';
import { isDaemon } from '../../spec/pod.ts';
import type { TemplateRef } from '../../spec/schema.ts';
import {
  describeTemplateScope,
  templateScopeOf,
  type Callee,
  type Reference,
} from '../../spec/template-library.ts';
import { isFinished } from '../../status/types.ts';
import { Cancelled } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import { originOf } from '../nodes/node-tree.ts';
import { ask } from '../protocol/ask.ts';
import type { RunState } from '../run-state.ts';
import { withConfigMaps } from '../scope/inputs.ts';
import { attempt } from './attempt.ts';
import { errorOutcome, type Call, type CallResult, type Invocation } from './call.ts';
import { retry } from './retry.ts';

/** Finds the template that an invocation names, and runs it as its retry strategy and `daemon` say. */
export function* invoke(run: RunState, invocation: Invocation): Routine<CallResult> {
  const { nodes } = run;
  const existing = nodes.named(invocation.name);
  if (existing !== undefined && isFinished(existing) && !run.unmeasured?.has(existing.id)) return existing;
  let call: Call;
  try {
    call = yield* resolve(run, invocation);
  } catch (error) {
    if (error instanceof Cancelled && existing === undefined) return undefined;
    return nodes.finish(
      nodes.ensure(invocation, { type: 'Skipped', ...originOf(invocation.reference) }),
      errorOutcome(error),
    );
  }
  const strategy = call.template.retryStrategy ?? run.spec.retryStrategy;
  const begin = (resolved: Call): Routine<CallResult> =>
    strategy === undefined ? attempt(run, resolved) : retry(run, resolved, strategy);
  if (!isDaemon(call.template)) return yield* begin(call);
  const ready = call.daemons.start(call.cancelScope, (cancelScope, onReady) =>
    begin({ ...call, cancelScope, onReady }),
  );
  if (existing === undefined || !nodes.wasReady(existing)) yield* ready.wait();
  return nodes.named(call.name);
}

function* resolve(run: RunState, invocation: Invocation): Routine<Call> {
  const { reference, caller, name } = invocation;
  const existing = run.nodes.named(name);
  const fill = (text: string): string => caller.fill(text, { strict: true });
  const { template, templateRef: written, inline } = reference;
  const templateRef =
    written &&
    (existing?.templateRef ?? { ...written, name: fill(written.name), template: fill(written.template) });
  const named = { template: template && (existing?.templateName ?? fill(template)), templateRef, inline };
  const callee =
    run.library.find(invocation.templateScope, named) ?? (yield* fetchTemplate(run, invocation, named));
  const given = reference.arguments ?? {};
  const call = {
    ...invocation,
    template: callee.template,
    calleeScope: callee.templateScope,
    origin: originOf(named),
    arguments: given,
  };
  // A stored node has its inputs already.
  return existing?.inputs ? call : { ...call, arguments: yield* withConfigMaps(run, call) };
}

function* fetchTemplate(
  run: RunState,
  { templateScope, name, cancelScope }: Invocation,
  named: Reference,
): Routine<Callee> {
  const [scope, resource = ''] = templateScope.split('/');
  const own =
    scope === 'local'
      ? undefined
      : { name: resource, template: named.template ?? '', clusterScope: scope === 'cluster' };
  const templateRef: TemplateRef | undefined = named.templateRef ?? own;
  if (templateRef !== undefined)
    run.library.add(
      yield* ask(run.outbox, { kind: 'template', templateRef }, { id: `template ${name}`, cancelScope }),
    );
  const callee = run.library.find(templateScope, named);
  if (callee !== undefined) return callee;
  const where = templateRef ? ` in the ${describeTemplateScope(templateScopeOf(templateRef))}` : '';
  throw new BelayError(
    'InvalidWorkflow',
    `template '${templateRef?.template ?? named.template}' undefined${where}`,
  );
}
