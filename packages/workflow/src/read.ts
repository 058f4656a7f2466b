import {
  checkShape,
  errorAt,
  isJsonObject,
  listAt,
  objectAt,
  textAt,
  valueAt,
  withoutNulls,
  type Json,
  type Problem,
} from '@belay/core';
import { checkWorkflow, type CheckOptions } from './check/workflow.ts';
import { workflowSchema, type Workflow } from './spec/schema.ts';

export interface ReadOptions extends CheckOptions {
  /** Whether a field that Argo does not know either is an error, rather than a warning. */
  readonly strict: boolean;
}

export interface ReadResult {
  /** Undefined when any problem is an error. */
  readonly workflow: Workflow | undefined;
  readonly problems: readonly Problem[];
}

/** Checks a Workflow document completely, and reports every problem that it can in one pass. */
export async function readWorkflow(document: Json, options: ReadOptions): Promise<ReadResult> {
  const kind = textAt(document, 'kind');
  if (kind !== undefined && kind !== 'Workflow') {
    // Its fields are not a Workflow's, and calling each of them unknown would hide the cause.
    const message = `the kind '${kind}' is not supported by Belay. Only a Workflow can be run.`;
    return { workflow: undefined, problems: [errorAt(['kind'], message)] };
  }
  const data = withoutNulls(document);
  restoreHelmValues(data, document);
  const first = checkShape(workflowSchema, data);
  const problems: Problem[] = [];
  for (const { unknownField, ...problem } of first.problems) {
    problems.push(unknownField && !options.strict ? { ...problem, severity: 'warning' } : problem);
    const parent = valueAt(data, ...problem.path.slice(0, -1));
    if (unknownField && isJsonObject(parent)) delete parent[String(problem.path.at(-1))];
  }
  const workflow = first.value ?? checkShape(workflowSchema, data).value;
  const all = workflow === undefined ? problems : problems.concat(await checkWorkflow(workflow, options));
  return { workflow: all.some(({ severity }) => severity === 'error') ? undefined : workflow, problems: all };
}

/** To Helm a null is a value: it removes one of the chart's defaults. */
function restoreHelmValues(data: Json, written: Json): void {
  listAt(data, 'spec', 'templates').forEach((template, index) => {
    const settings = objectAt(template, 'plugin', 'helm');
    const values = objectAt(written, 'spec', 'templates', index, 'plugin', 'helm', 'values');
    if (settings && values) settings.values = values;
  });
}
