import type { Template } from '../spec/schema.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';
import { kindOf } from '../templates/kinds.ts';
import { checkOutputArtifacts } from './artifacts.ts';
import type { Field } from './field.ts';
import { checkNames } from './names.ts';

export function checkOutputs(field: Field, template: Template): void {
  field.refuseFields(template.outputs, unsupportedFields.outputs);
  checkOutputArtifacts(field.at('artifacts'), template);
  const outputs = field.at('parameters').items(template.outputs?.parameters);
  checkNames(outputs, 'parameter');
  const { label, builtInOutputs, outputSources = ['supplied'] } = kindOf(template) ?? {};
  const allowed = (template.steps ?? template.dag) ? ['parameter', 'expression'] : outputSources;
  for (const [at, { name, value, globalName, default: fallback, valueFrom = {} }] of outputs) {
    at.checkTags({ value, globalName });
    if (at.at('valueFrom').refuseFields(valueFrom, unsupportedFields.valueFrom)) continue;
    const { expression, ...texts } = valueFrom;
    at.at('valueFrom').checkTags(texts);
    if (expression) at.at('valueFrom', 'expression').checkExpression(expression);

    const sources = givenFields(valueFrom).filter((source) => source !== 'default');
    const wellFormed =
      value === undefined ? sources.length === 1 && allowed.includes(sources.join()) : sources.length === 0;
    if (builtInOutputs?.includes(name)) {
      if (value !== undefined || sources.length > 0)
        at.error(`is set by the ${label} step. Keep only its name, globalName and valueFrom.default.`);
    } else if (builtInOutputs && !wellFormed) {
      at.error(`needs a value: a ${label} step gives only ${builtInOutputs.join(' and ')}`);
    } else if (!wellFormed) {
      at.error(`needs exactly one of: ${['value', ...allowed.map((key) => `valueFrom.${key}`)].join(', ')}`);
    }
    if (fallback !== undefined) at.at('default').warning('has no effect. Move it under valueFrom.');
  }
}
