// What a WorkflowEventBinding makes of an event.
import {
  BelayError,
  checkShape,
  describeProblem,
  metadataOf,
  objectAt,
  valueAt,
  withoutNulls,
  type Json,
  type JsonObject,
} from '@belay/core';
import { evaluateCondition, evaluateExpression, LazyMap, type ExpressionContext } from '@belay/expressions';
import * as z from 'zod/mini';
import { scalar } from '../spec/fields.ts';
import { withFields } from '../edits/stored.ts';
import { submitted } from '../edits/submit.ts';
import { argo } from '../names.ts';

export interface ReceivedEvent {
  readonly namespace: string;
  readonly discriminator: string;
  /** The request's `x-` headers, by their names in lower case. */
  readonly metadata: Readonly<Record<string, string[]>>;
  readonly payload: Json;
  readonly now: number;
  /** Decides the random values of expressions. */
  readonly seed: string;
}

/** A binding's answer to an event that it selects. */
export interface Submission {
  readonly template: { readonly kind: string; readonly name: string };
  /** Takes that template, for its `workflowMetadata`. */
  workflowFrom(template: JsonObject): JsonObject;
}

const text = z.optional(z.string());
const texts = z.optional(z.record(z.string(), z.string()));
const parameter = z.object({
  name: z.string(),
  value: z.optional(scalar),
  valueFrom: z.optional(z.object({ event: text, default: z.optional(scalar) })),
});
const bindingSpec = z.object({
  event: z.optional(z.object({ selector: text })),
  submit: z.optional(
    z.object({
      workflowTemplateRef: z.object({ name: z.string(), clusterScope: z.optional(z.boolean()) }),
      metadata: z.optional(z.object({ name: text, generateName: text, labels: texts, annotations: texts })),
      arguments: z.optional(z.object({ parameters: z.optional(z.array(parameter)) })),
    }),
  ),
});

/** Undefined if the binding does not select the event. Errors start with Argo's phrases. */
export function submissionFor(binding: JsonObject, event: ReceivedEvent): Submission | undefined {
  const { value: spec, problems } = checkShape(bindingSpec, withoutNulls(valueAt(binding, 'spec') ?? {}));
  if (spec === undefined) {
    const reason = problems.map((problem) => describeProblem(problem, ['spec'])).join('; ');
    throw new BelayError('InvalidManifest', reason, { remedy: 'Fix the binding.' });
  }
  const { now, seed, ...variables } = event;
  let evaluations = 0;
  const evaluate = <T>(
    what: string,
    source: string | undefined,
    how: (source: string, context: ExpressionContext) => T,
  ): T => {
    const context = {
      variables: LazyMap.of(Object.entries(variables)),
      now,
      seed: `${seed}/${evaluations++}`,
    };
    try {
      if (source?.trim()) return how(source, context);
      throw new BelayError('InvalidExpression', 'unexpected token EOF', {
        remedy: 'It is missing: give the binding one.',
      });
    } catch (error) {
      const { code, reason, remedy } = BelayError.from(error);
      throw new BelayError(code, `failed to evaluate workflow ${what} expression: ${reason}`, { remedy });
    }
  };
  if (!evaluate('template', spec.event?.selector, evaluateCondition) || spec.submit === undefined)
    return undefined;

  const { workflowTemplateRef: reference, metadata = {}, arguments: given } = spec.submit;
  const valuesOf = (what: string, sources: Record<string, string> = {}): JsonObject =>
    Object.fromEntries(
      Object.entries(sources).map(([key, source]) => [
        key,
        evaluate(`${what} "${key}"`, source, evaluateText),
      ]),
    );
  const names = (['name', 'generateName'] as const).flatMap((field) =>
    metadata[field] ? [[field, evaluate(field, metadata[field], evaluateText)] as const] : [],
  );
  const [labels, annotations] = [
    valuesOf('label', metadata.labels),
    valuesOf('annotation', metadata.annotations),
  ];
  const parameters = given?.parameters?.map(({ name, value, valueFrom }) => ({
    name,
    value:
      valueFrom === undefined && value !== undefined
        ? value
        : (evaluate(`template parameter "${name}"`, valueFrom?.event, evaluateExpression) ??
          valueFrom?.default ??
          'null'),
  }));
  return {
    template: { kind: `${reference.clusterScope ? 'Cluster' : ''}WorkflowTemplate`, name: reference.name },
    workflowFrom(template) {
      const workflow = submitted(template, now);
      const inherited = (field: string): JsonObject | undefined =>
        objectAt(template, 'spec', 'workflowMetadata', field);
      return withFields(workflow, {
        metadata: {
          ...Object.fromEntries(names),
          labels: {
            ...metadataOf(workflow).labels,
            ...inherited('labels'),
            ...labels,
            [`${argo}/workflow-event-binding`]: metadataOf(binding).name,
          },
          annotations: { ...inherited('annotations'), ...annotations },
        },
        spec: { arguments: parameters && { parameters } },
      });
    },
  };
}

function evaluateText(source: string, context: ExpressionContext): string {
  const value = evaluateExpression(source, context);
  if (value !== undefined) return value;
  throw new BelayError('EvaluationFailed', 'it must evaluate to a string, not nil', {
    remedy: "Give it a default with '??'.",
  });
}
