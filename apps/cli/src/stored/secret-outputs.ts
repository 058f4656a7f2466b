import { listAt, objectAt, stringifyJson, textAt, valueAt, type JsonObject } from '@belay/core';
import { possibleSecretsIn, type WorkflowStatus } from '@belay/workflow';
import type { Terminal } from '../terminal.ts';

/** Hides the outputs of each resource step whose template or inputs mention a Secret. A stored output does not say where it came from. */
export function concealSecretOutputs(
  workflow: JsonObject,
  { nodes = {} }: WorkflowStatus,
  { secrets }: Pick<Terminal, 'secrets'>,
): void {
  const templates = [
    ...listAt(workflow, 'spec', 'templates'),
    ...listAt(workflow, 'status', 'storedWorkflowTemplateSpec', 'templates'),
    ...Object.values(objectAt(workflow, 'status', 'storedTemplates') ?? {}),
  ];
  const whole = /\bsecrets?\b/i.test(stringifyJson(templates)) ? 'secret' : '';
  const resources = new Map<string | undefined, string>();
  for (const template of templates) {
    const [name, resource] = [textAt(template, 'name'), valueAt(template, 'resource')];
    if (resource) resources.set(name, (resources.get(name) ?? '') + stringifyJson(resource));
  }
  for (const node of Object.values(nodes)) {
    const name = node.templateRef?.template ?? node.templateName;
    // An inline template has no name, so the whole spec stands in for it.
    const written = name ? resources.get(name) : whole;
    if (written === undefined || !/\bsecrets?\b/i.test(written + stringifyJson(node.inputs ?? null)))
      continue;
    for (const text of possibleSecretsIn(node)) secrets.add(text);
  }
}
