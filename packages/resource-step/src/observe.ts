import { judge, type Verdict } from '@belay/conditions';
import { BelayError, numberAt, type JsonObject } from '@belay/core';
import { describeTarget } from '@belay/kube';
import { resume } from './actions/resume.ts';
import { at, find, search, type Sighting } from './locate.ts';
import type { Plan } from './plan/plan.ts';
import { open } from './run.ts';
import { scoped } from './scoped.ts';
import type { Session, StepOptions } from './session.ts';
import type { ResourceStep } from './step.ts';

/** How one awaited object stands. */
export interface Observation {
  readonly object: string;
  /** Undefined while the object does not exist. */
  readonly verdict: Verdict | undefined;
}

export interface Outlook {
  /** The first of them, if there are many. */
  readonly objects: readonly Observation[];
  readonly total: number;
}

const mostObserved = 20;

/**
 * Follows the objects that a step waits for elsewhere, and reports how they stand at each change. It writes
 * nothing. It ends only by rejecting, unless there is nothing to follow.
 */
export async function observeResourceStep(
  step: ResourceStep,
  options: Pick<StepOptions, 'client' | 'namespace' | 'mark' | 'owner' | 'lane' | 'signal'>,
  report: (outlook: Outlook) => void,
): Promise<void> {
  const { session, plan } = await open(step, { ...options, onProgress: () => {}, onWarning: () => {} });
  const all =
    plan.success === undefined || plan.flags.dryRun !== undefined ? [] : await locate(session, plan);
  const sightings = all.slice(0, mostObserved);
  const observe = async ({ target }: Sighting, state: JsonObject | undefined): Promise<Observation> => {
    const object = describeTarget(target);
    const isWritten = plan.work.action !== 'get' && plan.flags.subresource !== 'status';
    const generation = isWritten ? numberAt(state, 'metadata', 'generation') : undefined;
    const verdict =
      state &&
      judge(state, { ...plan, generation }).catch((error: unknown) =>
        Promise.reject(BelayError.from(error).about(object)),
      );
    return { object, verdict: await verdict };
  };
  const objects = await Promise.all(sightings.map((sighting) => observe(sighting, sighting.object)));
  report({ objects, total: all.length });
  await scoped(options.signal, ({ signal }) => {
    const following = sightings.map(async (sighting, index) => {
      const { target, object: from } = sighting;
      for await (const state of session.client.follow(target, { signal, from })) {
        // A watch shows whole objects, even to those who asked for a subresource such as scale.
        objects[index] = await observe(
          sighting,
          target.subresource === undefined ? state : await find(session, target),
        );
        report({ objects, total: all.length });
      }
    });
    return Promise.all(following);
  });
}

async function locate(session: Session, plan: Plan): Promise<Sighting[]> {
  const { work } = plan;
  if (!('selection' in work)) return resume(session, plan);
  if (work.selection.by === 'query') return (await search(session, work.selection.types)).matches;
  const sightings = work.selection.references.map((reference) =>
    at(session, reference, async (target) => ({ target, object: await find(session, target) })),
  );
  return Promise.all(sightings);
}
