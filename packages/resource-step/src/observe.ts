import type { Verdict } from '@belay/conditions';
import { metadataOf, type JsonObject } from '@belay/core';
import { describeTarget } from '@belay/kube';
import { resume } from './actions/resume.ts';
import { onTarget, find, search, type Located } from './locate.ts';
import { writesSpec, type Plan } from './plan/plan.ts';
import { openSession } from './run.ts';
import { withChildSignal } from './child-signal.ts';
import type { StepSession, StepOptions } from './session.ts';
import type { ResourceStep } from './step.ts';
import { judgeNamed } from './wait.ts';

/** The verdict on one awaited object. */
export interface ObjectVerdict {
  readonly object: string;
  /** Undefined while the object does not exist. */
  readonly verdict: Verdict | undefined;
}

export interface ObservedObjects {
  /** The first of them, if there are many. */
  readonly objects: readonly ObjectVerdict[];
  readonly total: number;
}

const maxObserved = 20;

/**
 * Follows the objects that a step running elsewhere waits for, and reports their verdicts at each change. It writes
 * nothing. It ends only by rejecting, unless there is nothing to follow.
 */
export async function observeResourceStep(
  step: ResourceStep,
  options: Pick<StepOptions, 'client' | 'namespace' | 'mark' | 'owner' | 'lane' | 'signal'>,
  report: (observed: ObservedObjects) => void,
): Promise<void> {
  const silent = { ...options, onProgress: () => {}, onWarning: () => {} };
  const { session, plan } = await openSession(step, silent);
  const all =
    plan.success === undefined || plan.flags.dryRun !== undefined ? [] : await locate(session, plan);
  const targets = all.slice(0, maxObserved);
  const observe = async ({ target }: Located, state: JsonObject | undefined): Promise<ObjectVerdict> => {
    const object = describeTarget(target);
    const generation = writesSpec(plan) ? metadataOf(state).generation : undefined;
    return { object, verdict: state && (await judgeNamed(object, state, { ...plan, generation })) };
  };
  const objects = await Promise.all(targets.map((located) => observe(located, located.object)));
  report({ objects, total: all.length });
  await withChildSignal(options.signal, ({ signal }) => {
    const following = targets.map(async (located, index) => {
      const { target, object: from } = located;
      for await (const state of session.client.follow(target, { signal, from })) {
        // A watch shows whole objects, even to those who asked for a subresource such as scale.
        const current = target.subresource === undefined ? state : await find(session, target);
        objects[index] = await observe(located, current);
        report({ objects, total: all.length });
      }
    });
    return Promise.all(following);
  });
}

async function locate(session: StepSession, plan: Plan): Promise<Located[]> {
  const { work } = plan;
  if (!('selection' in work)) return resume(session, plan);
  if (work.selection.by === 'query') return (await search(session, work.selection.types)).matches;
  const targets = work.selection.references.map((reference) =>
    onTarget(session, reference, async (target) => ({ target, object: await find(session, target) })),
  );
  return Promise.all(targets);
}
