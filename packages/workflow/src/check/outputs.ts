import type { FieldPath } from '@belay/core';
import { helmOutputs } from '../spec/helm-step.ts';
import { hasContainer } from '../spec/pod.ts';
import type { Template } from '../spec/schema.ts';
import { givenFields, support } from '../spec/support.ts';
import { indexed, type Findings } from './findings.ts';
import { checkExpression, settingChecker } from './tags.ts';
import type { Vocabulary } from './vocabulary.ts';

function sourcesFor(template: Template): string[] {
  if (template.resource) return ['jsonPath', 'jqFilter'];
  if (template.steps ?? template.dag) return ['parameter', 'expression'];
  return hasContainer(template) ? ['path'] : template.suspend ? ['supplied'] : [];
}

export function checkOutputs(
  findings: Findings,
  path: FieldPath,
  template: Template,
  vocabulary: Vocabulary,
): void {
  findings.support(path, template.outputs, support.outputs);
  const outputs = indexed([...path, 'parameters'], template.outputs?.parameters);
  findings.names(
    outputs.map(([at, { name }]) => [at, name]),
    'parameter',
  );
  const fitting = sourcesFor(template);
  for (const [at, output] of outputs) {
    const { valueFrom = {} } = output;
    const setting = settingChecker(findings, at, vocabulary);
    setting(['value'], output.value);
    setting(['globalName'], output.globalName);
    if (findings.support([...at, 'valueFrom'], valueFrom, support.valueFrom)) continue;
    for (const field of ['parameter', 'jsonPath', 'jqFilter', 'path', 'default'] as const)
      setting(['valueFrom', field], valueFrom[field]);
    if (valueFrom.expression)
      checkExpression(findings, [...at, 'valueFrom', 'expression'], valueFrom.expression, vocabulary);

    const sources = givenFields(valueFrom).filter((field) => field !== 'default');
    const wellFormed =
      output.value === undefined
        ? sources.length === 1 && fitting.includes(sources.join())
        : sources.length === 0;
    if (template.plugin && helmOutputs.includes(output.name)) {
      if (output.value !== undefined || sources.length > 0)
        findings.error(at, 'is set by the Helm step. Keep only its name, globalName and valueFrom.default.');
    } else if (template.plugin && !wellFormed) {
      findings.error(at, `needs a value: a Helm step gives only ${helmOutputs.join(' and ')}`);
    } else if (!wellFormed) {
      findings.error(
        at,
        `needs exactly one of: ${['value', ...fitting.map((field) => `valueFrom.${field}`)].join(', ')}`,
      );
    }
    if (output.default !== undefined)
      findings.warning([...at, 'default'], 'has no effect. Move it under valueFrom.');
  }
}
