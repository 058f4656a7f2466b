import { BelayError } from '@belay/core';
import { describeHome, homeOf, type Callee, type Reference } from '../spec/library.ts';
import type { TemplateRef } from '../spec/schema.ts';
import { isFinished } from '../status.ts';
import { attempt } from './attempt.ts';
import { errorOutcome, type Call, type Ended, type Request, type Run } from './call.ts';
import { ask, Halted } from './errands.ts';
import { withConfigMaps } from './inputs.ts';
import { originOf } from './node-tree.ts';
import { retry } from './retry.ts';
import type { Routine } from './scheduler.ts';

/** Finds the template that a request names, and runs it as its retry strategy and `daemon` say. */
export function* invoke(run: Run, request: Request): Routine<Ended> {
  const { nodes } = run;
  const existing = nodes.named(request.name);
  if (existing !== undefined && isFinished(existing)) return existing;
  let call: Call;
  try {
    call = yield* resolve(run, request);
  } catch (error) {
    if (error instanceof Halted && existing === undefined) return undefined;
    return nodes.finish(
      nodes.ensure(request, { type: 'Skipped', ...originOf(request.reference) }),
      errorOutcome(error),
    );
  }
  const strategy = call.template.retryStrategy ?? run.spec.retryStrategy;
  const begin = (ready: Call): Routine<Ended> =>
    strategy === undefined ? attempt(run, ready) : retry(run, ready, strategy);
  return yield* call.template.daemon ? call.daemons.start(call, begin) : begin(call);
}

function* resolve(run: Run, request: Request): Routine<Call> {
  const { reference, caller, name } = request;
  const existing = run.nodes.named(name);
  const fill = (text: string): string => caller.fill(text, { strict: true });
  const { template, templateRef: written, inline } = reference;
  const templateRef =
    written &&
    (existing?.templateRef ?? { ...written, name: fill(written.name), template: fill(written.template) });
  const named = { template: template && (existing?.templateName ?? fill(template)), templateRef, inline };
  const callee = run.library.find(request.home, named) ?? (yield* fetchTemplate(run, request, named));
  const given = reference.arguments ?? {};
  const call = {
    ...request,
    template: callee.template,
    inside: callee.home,
    origin: originOf(named),
    arguments: given,
  };
  // A node that is there has its inputs already.
  return existing?.inputs ? call : { ...call, arguments: yield* withConfigMaps(run, call) };
}

function* fetchTemplate(run: Run, { home, name, region }: Request, named: Reference): Routine<Callee> {
  const [scope, resource = ''] = home.split('/');
  const own =
    scope === 'local'
      ? undefined
      : { name: resource, template: named.template ?? '', clusterScope: scope === 'cluster' };
  const templateRef: TemplateRef | undefined = named.templateRef ?? own;
  if (templateRef !== undefined)
    run.library.add((yield* ask(run.outbox, { templateRef }, { id: `template ${name}`, region })).templates);
  const callee = run.library.find(home, named);
  if (callee !== undefined) return callee;
  const where = templateRef ? ` in the ${describeHome(homeOf(templateRef))}` : '';
  throw new BelayError(
    'InvalidWorkflow',
    `template '${templateRef?.template ?? named.template}' undefined${where}`,
  );
}
