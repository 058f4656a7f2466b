import {
  errorAt,
  isJsonObject,
  objectAt,
  textAt,
  type FieldPath,
  type Json,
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
  if (kind !== 'CronWorkflow')
    return (await readWorkflow(asWorkflow, { ...linting, isTemplate: true })).problems;

  const heading = shapeOf(
    z.extend(workflowSchema, { spec: map }),
    withoutNullFields(asWorkflow),
    options.strict,
  );
  if (heading.value === undefined) return heading.problems;
  const name = heading.value.metadata.name ?? '';
  const spec = objectAt(document, 'spec', 'workflowSpec');
  const own = spec
    ? (
        await readWorkflow(
          { ...heading.value, metadata: objectAt(document, 'metadata'), status: undefined, spec },
          linting,
        )
      ).problems
    : [];
  const moved = (problem: Problem, path: FieldPath): Problem => ({ ...problem, path });
  return [
    ...heading.problems.filter(({ path }) => path[0] !== 'metadata' || spec === undefined),
    ...(name.length > maxCronNameLength
      ? [errorAt(['metadata', 'name'], `must be at most ${maxCronNameLength} characters`)]
      : []),
    ...checkCronSpec(heading.value.spec, options).map((problem) => moved(problem, ['spec', ...problem.path])),
    ...own.map((problem) =>
      problem.path[0] === 'spec'
        ? moved(problem, ['spec', 'workflowSpec', ...problem.path.slice(1)])
        : problem,
    ),
  ];
}
