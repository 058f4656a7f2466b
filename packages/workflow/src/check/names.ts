import { maxLabelLength } from '../names.ts';
import type { Workflow } from '../spec/schema.ts';
import type { Field } from './field.ts';

const rules = {
  node: {
    pattern: /^[a-zA-Z0-9][-a-zA-Z0-9]{0,127}$/,
    remedy: "Use at most 128 letters, digits and '-', starting with a letter or digit.",
  },
  parameter: { pattern: /^[-\w]+$/, remedy: "Use letters, digits, '-' and '_'." },
};

/** Argo's rules for the names of templates, steps and tasks, or of parameters and artifacts. */
export function checkNames(items: readonly [Field, { name: string }][], kind: keyof typeof rules): void {
  const { pattern, remedy } = rules[kind];
  const seen = new Set<string>();
  for (const [item, { name }] of items) {
    const field = item.at('name');
    if (name.includes('{{')) field.refuse('a name that holds a tag');
    else if (!pattern.test(name)) field.error(`'${name}' is not a valid name. ${remedy}`);
    if (seen.has(name)) field.error(`the name '${name}' is not unique. Rename one of them.`);
    seen.add(name);
  }
}

export function checkWorkflowName(field: Field, { name, generateName }: Workflow['metadata']): void {
  if (!name && !generateName) return field.error('needs a name or a generateName');
  const whole = name || `${generateName?.slice(0, 58)}xxxxx`;
  const isValid = whole.split('.').every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label));
  const rule =
    "must be at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end";
  if (!isValid || whole.length > maxLabelLength) field.at(name ? 'name' : 'generateName').error(rule);
}
