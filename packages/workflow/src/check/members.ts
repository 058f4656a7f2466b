import { loopsOf } from '../spec/loops.ts';
import type { Template, WorkflowStep } from '../spec/schema.ts';
import { checkCall, checkHooks } from './calls.ts';
import type { CheckContext } from './context.ts';
import type { Field } from './field.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkLoop, checkWhen } from './loops.ts';
import { checkNames } from './names.ts';
import { resultsOf } from './variables.ts';

/** The steps or tasks of one template. */
interface Members<M extends WorkflowStep> {
  readonly prefix: 'steps' | 'tasks';
  readonly members: readonly [Field, M][];
  /** Whether `earlier` has always ended by the time that `later` starts. */
  readonly precedes: (earlier: M, later: M) => boolean;
}

/** Returns the variables that the template's outputs may use. */
export function checkSteps(context: CheckContext, field: Field, groups: WorkflowStep[][]): KnownVariables {
  const groupOf = new Map(groups.flatMap((group, index) => group.map((step) => [step, index])));
  return checkMembers(context, field.known, {
    prefix: 'steps',
    members: field.items(groups).flatMap(([at, group]) => at.items(group)),
    precedes: (earlier, later) => (groupOf.get(earlier) ?? 0) < (groupOf.get(later) ?? 0),
  });
}

export function checkMembers<M extends WorkflowStep>(
  context: CheckContext,
  outer: KnownVariables,
  { prefix, members, precedes }: Members<M>,
): KnownVariables {
  const templateOf = (member: M): Template | undefined =>
    context.library.find(context.templateScope, member)?.template;
  const byName = new Map(members.map(([, member]) => [member.name, member]));
  const variablesOf = (member: M): string[] =>
    resultsOf(templateOf(member), loopsOf(member).length > 0).map(
      (name) => `${prefix}.${member.name}.${name}`,
    );
  const owner = (name: string): M | undefined => {
    const member = byName.get(name.split('.', 2)[1] ?? '');
    // A member whose template is missing, or known only at run time, may have any output.
    return member && (variablesOf(member).includes(name) || !templateOf(member)) ? member : undefined;
  };
  const knownAfter = (hasEnded: (member: M) => boolean): KnownVariables => ({
    has(name) {
      const member = outer.has(name) ? undefined : owner(name);
      return member === undefined ? outer.has(name) : hasEnded(member);
    },
    names: () => [...outer.names(), ...[...byName.values()].filter(hasEnded).flatMap(variablesOf)],
    explain(name) {
      const remedy = prefix === 'steps' ? 'Move it to an earlier group.' : 'Add it to the dependencies.';
      const member = owner(name);
      return member && `'${member.name}' may not have ended by then. ${remedy}`;
    },
  });

  checkNames(members, 'node');
  for (const [field, member] of members) {
    const before = (other: M): boolean => precedes(other, member);
    const inLoop = field.knowing(checkLoop(field.knowing(knownAfter(before)), member));
    checkWhen(inLoop.at('when'), member.when);
    checkCall(context, inLoop, { reference: member });
    const afterwards = knownAfter((other) => other === member || before(other));
    const has = (name: string): boolean => afterwards.has(name) || inLoop.known.has(name);
    checkHooks(context, field.knowing({ ...afterwards, has }), member);
  }
  return knownAfter(() => true);
}
