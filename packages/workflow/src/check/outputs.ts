import type { FieldPath } from '@belay/core';
import type { Template } from '../spec/schema.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';
import { kindOf } from '../templates/kinds.ts';
import type { KnownVariables } from './known-variables.ts';
import { indexed, type ProblemList } from './problem-list.ts';
import { checkExpression, settingChecker } from './tags.ts';

function sourcesFor(template: Template): readonly string[] {
  if (template.steps ?? template.dag) return ['parameter', 'expression'];
  return kindOf(template)?.outputSources ?? ['supplied'];
}

export function checkOutputs(
  problems: ProblemList,
  path: FieldPath,
  template: Template,
  known: KnownVariables,
): void {
  problems.refuseFields(path, template.outputs, unsupportedFields.outputs);
  const outputs = indexed([...path, 'parameters'], template.outputs?.parameters);
  problems.names(
    outputs.map(([at, { name }]) => [at, name]),
    'parameter',
  );
  const fitting = sourcesFor(template);
  const { label, builtInOutputs } = kindOf(template) ?? {};
  for (const [at, output] of outputs) {
    const { valueFrom = {} } = output;
    const setting = settingChecker(problems, at, known);
    setting(['value'], output.value);
    setting(['globalName'], output.globalName);
    if (problems.refuseFields([...at, 'valueFrom'], valueFrom, unsupportedFields.valueFrom)) continue;
    for (const field of ['parameter', 'jsonPath', 'jqFilter', 'path', 'default'] as const)
      setting(['valueFrom', field], valueFrom[field]);
    if (valueFrom.expression)
      checkExpression(problems, [...at, 'valueFrom', 'expression'], valueFrom.expression, known);

    const sources = givenFields(valueFrom).filter((field) => field !== 'default');
    const wellFormed =
      output.value === undefined
        ? sources.length === 1 && fitting.includes(sources.join())
        : sources.length === 0;
    if (builtInOutputs?.includes(output.name)) {
      if (output.value !== undefined || sources.length > 0)
        problems.error(
          at,
          `is set by the ${label} step. Keep only its name, globalName and valueFrom.default.`,
        );
    } else if (builtInOutputs && !wellFormed) {
      problems.error(at, `needs a value: a ${label} step gives only ${builtInOutputs.join(' and ')}`);
    } else if (!wellFormed) {
      problems.error(
        at,
        `needs exactly one of: ${['value', ...fitting.map((field) => `valueFrom.${field}`)].join(', ')}`,
      );
    }
    if (output.default !== undefined)
      problems.warning([...at, 'default'], 'has no effect. Move it under valueFrom.');
  }
}
