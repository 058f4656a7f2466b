import {
  errorAt,
  isJsonObject,
  objectAt,
  textAt,
  type Json,
  type JsonObject,
  type Problem,
} from '@belay/core';
import * as z from 'zod/mini';
import { checkCronSpec } from '../cron/spec.ts';
import { maxCronNameLength } from '../names.ts';
import { map, withoutNullFields } from '../spec/fields.ts';
import { workflowSchema } from '../spec/schema.ts';
import { shapeOf } from '../spec/shape.ts';
import { readWorkflow, type ReadOptions } from './read-workflow.ts';

export const templateKinds = ['WorkflowTemplate', 'ClusterWorkflowTemplate'] as const;
const lintedKinds: readonly string[] = ['Workflow', ...templateKinds, 'CronWorkflow'];

export type LintOptions = Pick<ReadOptions, 'strict' | 'find' | 'validators'>;

/** Every problem of a Workflow, either kind of template, or a CronWorkflow, as far as can be told before it runs. */
export async function lintDocument(document: Json, options: LintOptions): Promise<readonly Problem[]> {
  const kind = textAt(document, 'kind');
  const linting = { ...options, aboutToRun: false };
  if (!isJsonObject(document) || kind === undefined || kind === 'Workflow')
    return (await readWorkflow(document, linting)).problems;
  if (!lintedKinds.includes(kind)) return [errorAt(['kind'], `must be one of: ${lintedKinds.join(', ')}`)];
  const asWorkflow = { ...document, kind: 'Workflow' };
  if (kind === 'CronWorkflow') return lintCronWorkflow(asWorkflow, linting);
  return (await readWorkflow(asWorkflow, { ...linting, isTemplate: true })).problems;
}

async function lintCronWorkflow(document: JsonObject, options: ReadOptions): Promise<Problem[]> {
  const anySpec = z.extend(workflowSchema, { spec: map });
  const { value: cron, problems } = shapeOf(anySpec, withoutNullFields(document), options.strict);
  if (cron === undefined) return problems;
  const spec = objectAt(document, 'spec', 'workflowSpec');
  const run =
    spec && (await readWorkflow({ ...cron, metadata: document.metadata, status: undefined, spec }, options));
  const tooLong = errorAt(['metadata', 'name'], `must be at most ${maxCronNameLength} characters`);
  return [
    // The check of the run reports the problems of the metadata too.
    ...problems.filter(({ path }) => path[0] !== 'metadata' || spec === undefined),
    ...((cron.metadata.name ?? '').length > maxCronNameLength ? [tooLong] : []),
    ...checkCronSpec(cron.spec, options).map((problem) => ({ ...problem, path: ['spec', ...problem.path] })),
    ...(run?.problems ?? []).map((problem) => {
      const [root, ...rest] = problem.path;
      return root === 'spec' ? { ...problem, path: ['spec', 'workflowSpec', ...rest] } : problem;
    }),
  ];
}
