// Judges `after`. Steps that merely happened to end first prove nothing, so the workflow is run again with those slow.
import type { FieldPath } from '@belay/core';
import { namesOf, type RunStep } from './expectations.ts';
import type { Failure } from './failure.ts';
import type { NodeRecord } from './node-records.ts';
import type { StepExpectation, Test } from './schema.ts';
import { matcherOf } from './step-path.ts';

/** Runs the test again, and gives its steps as far as it got. */
export type Rerun = (isSlow: (record: NodeRecord) => boolean) => Promise<readonly RunStep[]>;

export async function unmetOrder(
  test: Test,
  steps: readonly RunStep[],
  rerun: Rerun,
  at: FieldPath,
): Promise<Failure[]> {
  const failures: Failure[] = [];
  const reruns = new Map<string, ReturnType<Rerun>>();
  for (const [index, expected] of (test.expect?.steps ?? []).entries())
    for (const [place, other] of (expected.after ?? []).entries()) {
      const matches = matcherOf({ step: other });
      const isSlow = (record: NodeRecord | undefined): boolean =>
        record !== undefined && (matches(record) || isSlow(record.boundary));
      const slowRun = (): ReturnType<Rerun> => {
        const run = reruns.get(other) ?? rerun(isSlow);
        reruns.set(other, run);
        return run;
      };
      const message = steps.some((step) => matches(step) && hasRun(step))
        ? (overlap(expected, other, steps, 'began before') ??
          overlap(expected, other, await slowRun(), 'does not wait: in a slower run, it began before'))
        : `${other} did not run`;
      if (message) failures.push({ path: [...at, 'expect', 'steps', index, 'after', place], message });
    }
  return failures;
}

function hasRun({ attempts }: RunStep): boolean {
  return attempts.length > 0;
}

function overlap(
  expected: StepExpectation,
  other: string,
  steps: readonly RunStep[],
  verb: string,
): string | undefined {
  const ran = steps.filter(hasRun);
  const earlier = ran.filter(matcherOf({ step: other }));
  for (const step of ran.filter(matcherOf(expected))) {
    const { began } = step.attempts[0] ?? step;
    const late = earlier.filter(({ ended = Infinity }) => ended > began);
    if (late.length > 0) return `${step.name} ${verb} ${namesOf(late)} had ended`;
  }
  return undefined;
}
