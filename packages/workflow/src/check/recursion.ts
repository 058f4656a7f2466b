import { loopsOf } from '../spec/loops.ts';
import type { Template, WorkflowSpec } from '../spec/schema.ts';
import { hooksOf, membersOf } from '../spec/template-library.ts';
import type { Field } from './field.ts';
import { describeCycle, orderOrCycle } from './graph.ts';

/** A template may reach itself only if something on the way can decide against it. */
export function checkRecursion(field: Field, templates: readonly Template[]): void {
  const { cycle } = orderOrCycle(templates, certainCallees(templates));
  if (cycle === undefined) return;
  const loop = describeCycle(cycle.map(({ name }) => name));
  field.at(templates.indexOf(cycle[0])).error(`template cycle detected: ${loop}. Nothing would end it.`);
}

/** The entrypoint, and the templates of the workflow's own that nothing on the way from there can decide against. */
export function alwaysRun({ templates = [], entrypoint }: WorkflowSpec): Set<Template> {
  const calleesOf = certainCallees(templates);
  const reached = new Set(templates.filter(({ name }) => name === entrypoint));
  for (const template of reached) {
    const survivesErrors = membersOf(template).some(({ continueOn }) => continueOn?.error);
    for (const callee of survivesErrors ? [] : calleesOf(template)) reached.add(callee);
  }
  return reached;
}

function certainCallees(templates: readonly Template[]): (template: Template) => Template[] {
  const byName = new Map(templates.map((template) => [template.name, template]));
  return (template) => {
    const { tasks = [], target } = template.dag ?? {};
    // Where one task tests a result, every task that depends on another may be omitted.
    const branches = tasks.some(({ depends = '' }) => /[.!]/.test(depends));
    const uncertain = new Set<object>(tasks.filter(({ depends }) => target || (branches && depends)));
    return membersOf(template)
      .filter((member) => !uncertain.has(member) && !member.when && loopsOf(member).length === 0)
      .flatMap((member) => [member, ...Object.values(hooksOf(member)).filter((hook) => !hook.expression)])
      .flatMap(({ template: name }) => (name && byName.get(name)) || []);
  };
}
