import { checkShape, isJsonObject, valueAt, type Json, type Problem } from '@belay/core';
import type * as z from 'zod/mini';
import { clusterAnnotation } from './cluster.ts';

/** Takes unknown fields out of `data`, so that all the rest is still checked. Unless `strict`, they are warnings. */
export function shapeOf<T>(
  schema: z.ZodMiniType<T>,
  data: Json,
  strict: boolean,
): { value: T | undefined; problems: Problem[] } {
  const first = checkShape(schema, data);
  const problems = first.problems.map(({ unknownField, ...problem }): Problem => {
    const parent = valueAt(data, ...problem.path.slice(0, -1));
    const key = String(problem.path.at(-1));
    const isMisplaced = unknownField && namesCluster(key, valueAt(parent, key));
    if (unknownField && isJsonObject(parent)) delete parent[key];
    if (isMisplaced)
      return {
        ...problem,
        message: `${clusterAnnotation} has no effect here. Put it in the annotations of a template.`,
      };
    return unknownField && !strict ? { ...problem, severity: 'warning' } : problem;
  });
  return { value: first.value ?? checkShape(schema, data).value, problems };
}

/** Such a field is never dropped with only a warning, since its steps would then act in the wrong cluster. */
function namesCluster(key: string, value: Json | undefined): boolean {
  const found = valueAt(value, clusterAnnotation) ?? valueAt(value, 'annotations', clusterAnnotation);
  return key === clusterAnnotation || found !== undefined;
}
