import { listAt, objectAt, textAt, type JsonObject } from '@belay/core';
import { pairOf, withFields } from './stored.ts';

/** Sets arguments given as `name=value`, in the frozen spec of a WorkflowTemplate too. */
export function withParameters(workflow: JsonObject, texts: readonly string[]): JsonObject {
  if (texts.length === 0) return workflow;
  const given = new Map(texts.map((text) => pairOf(text, 'a parameter')));
  const argumentsOver = (spec: JsonObject | undefined): JsonObject => {
    const declared = new Map(
      listAt(spec, 'arguments', 'parameters').map((parameter) => [textAt(parameter, 'name'), parameter]),
    );
    for (const [name, value] of given)
      declared.set(name, { ...objectAt(declared.get(name)), name, value, valueFrom: undefined });
    return { arguments: { ...objectAt(spec, 'arguments'), parameters: [...declared.values()] } };
  };
  const frozen = objectAt(workflow, 'status', 'storedWorkflowTemplateSpec');
  return withFields(workflow, {
    spec: argumentsOver(objectAt(workflow, 'spec')),
    ...(frozen && { status: { storedWorkflowTemplateSpec: { ...frozen, ...argumentsOver(frozen) } } }),
  });
}
