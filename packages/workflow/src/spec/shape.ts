import { checkShape, isJsonObject, valueAt, type Json, type Problem } from '@belay/core';
import type * as z from 'zod/mini';

/** Takes unknown fields out of `data`, so that all the rest is still checked. Unless `strict`, they are warnings. */
export function shapeOf<T>(
  schema: z.ZodMiniType<T>,
  data: Json,
  strict: boolean,
): { value: T | undefined; problems: Problem[] } {
  const first = checkShape(schema, data);
  const problems = first.problems.map(({ unknownField, ...problem }): Problem => {
    const parent = valueAt(data, ...problem.path.slice(0, -1));
    if (unknownField && isJsonObject(parent)) delete parent[String(problem.path.at(-1))];
    return unknownField && !strict ? { ...problem, severity: 'warning' } : problem;
  });
  return { value: first.value ?? checkShape(schema, data).value, problems };
}
