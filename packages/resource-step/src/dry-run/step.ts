import { judge } from '@belay/conditions';
import {
  BelayError,
  hasUnknownText,
  metadataOf,
  objectAt,
  parseJson,
  replaceUnknown,
  stringifyJson,
  unknownValue,
} from '@belay/core';
import { describeTarget, hasStatus } from '@belay/kube';
import { act } from '../actions/act.ts';
import type { Located } from '../locate.ts';
import { writesSpec, type Plan } from '../plan/plan.ts';
import { openSession, resultOf, withRemedy, type ResourceStepResult } from '../run.ts';
import type { StepOptions, StepSession } from '../session.ts';
import type { ResourceStep } from '../step.ts';
import { withoutPlaceholders } from './assigned.ts';
import type { DryRunClient } from './client.ts';
import type { StepLog } from './step-log.ts';
import { keyOf } from './planned-objects.ts';

export interface DryRunResult extends ResourceStepResult {
  /** The wait that it assumed to succeed, if it needed one. */
  readonly assumed?: string | undefined;
  /** Whether the error is that an object or a kind is not there. */
  readonly isMissing?: boolean | undefined;
}

type Knowledge = NonNullable<ReturnType<StepLog['knowledge']['get']>>;

const mentionsStatus = /status|ready\(\)|\.\./;
const onlyName = /^[\s{'"]*\.?metadata\.name(space)?[\s}'"]*$/;

/** Carries out a step's action with a client that changes nothing. An output that only a real run can know is a placeholder. */
export async function dryRunResourceStep(
  step: ResourceStep,
  options: StepOptions & { readonly client: DryRunClient },
  log: StepLog,
): Promise<DryRunResult> {
  const { client } = options;
  try {
    const { session, plan } = await openSession(step, options);
    const targets = await act(session, { ...plan, success: undefined, failure: undefined });
    const levels = targets.map(({ target }) => log.knowledge.get(keyOf(target)) ?? 'name');
    const least = (['name', 'all-but-status'] as const).find((level) => levels.includes(level)) ?? 'whole';

    const isAboutStatus = mentionsStatus.test(step.successCondition ?? '');
    const { holds, failure } = await verdictOn(plan, targets);
    if (failure) {
      const isCurrent =
        least === 'whole' || (least !== 'name' && !mentionsStatus.test(step.failureCondition ?? ''));
      if (isCurrent && !targets.some(holdsUnknown))
        return { ...(await outputsOf({ step, session, plan }, targets, least)), error: failure };
      log.isUncertain = true;
    }
    const isMet = step.successCondition === undefined || (holds && (least === 'whole' || !isAboutStatus));
    if (isMet) return await outputsOf({ step, session, plan }, targets, least);
    client.planned.hasWaited = true;
    // Someone has to change more than its status.
    if (!isAboutStatus) for (const { target } of targets) client.planned.doubt(target);
    const result = await outputsOf(
      { step, session, plan },
      targets,
      isAboutStatus && least !== 'name' && targets.length > 0 ? 'all-but-status' : 'name',
    );
    const warning = failure ? ', although its failureCondition holds now' : '';
    return { ...result, assumed: `the wait for ${step.successCondition} is assumed to succeed${warning}` };
  } catch (thrown) {
    const error: BelayError = withRemedy(thrown, options);
    return {
      error,
      outputs: {},
      secrets: [],
      isMissing: hasStatus(thrown, 404) || error.code === 'UnknownKind',
    };
  }
}

/** Whether the successCondition holds now, and the step's error if the failureCondition does. */
async function verdictOn(
  plan: Plan,
  targets: readonly Located[],
): Promise<{ readonly holds: boolean; readonly failure: BelayError | undefined }> {
  const verdicts = await Promise.all(
    targets.map(async ({ target, object }) => {
      const generation = writesSpec(plan) && plan.success ? metadataOf(object).generation : undefined;
      const verdict = object && (await judge(object, { ...plan, generation }).catch(() => undefined));
      return { target, verdict };
    }),
  );
  const [failure] = verdicts.flatMap(({ target, verdict }) =>
    verdict?.state === 'failed'
      ? [new BelayError('ConditionFailed', verdict.reason, { object: describeTarget(target) })]
      : [],
  );
  return { holds: verdicts.length > 0 && verdicts.every(({ verdict }) => verdict?.state === 'met'), failure };
}

function holdsUnknown({ object }: Located): boolean {
  return hasUnknownText(stringifyJson(withoutPlaceholders(object ?? {})));
}

async function outputsOf(
  { step, session, plan }: { step: ResourceStep; session: StepSession; plan: Plan },
  targets: readonly Located[],
  knowledge: Knowledge,
): Promise<ResourceStepResult> {
  const isSure = ({ jsonPath, jqFilter = '' }: ResourceStep['outputs'][number]): boolean => {
    const source = jsonPath ?? jqFilter;
    if (knowledge === 'name') return targets.length === 1 && onlyName.test(source);
    return knowledge === 'whole' || !mentionsStatus.test(source);
  };
  const sure = {
    ...plan,
    outputs: plan.outputs.filter((_, index) => step.outputs[index] && isSure(step.outputs[index])),
  };
  const result = await resultOf(session, sure, targets, undefined);

  // An output may be computed from a placeholder. It is then different for other placeholders.
  const vary = (text: string): string => replaceUnknown(text, (placeholder) => `${placeholder}x`);
  const varied = targets.map(({ target, object }) => ({
    target,
    object: objectAt(parseJson(vary(stringifyJson(object ?? null)))),
  }));
  const again = await resultOf({ ...session, onWarning: () => {} }, sure, varied, undefined);
  const outputs = step.outputs.map(({ name }): [string, string] => {
    const value = result.outputs[name];
    const isKnown =
      value !== undefined &&
      vary(value) === again.outputs[name] &&
      (knowledge === 'whole' || !value.includes('"status":'));
    return [name, isKnown ? value : unknownValue(`${session.idempotencyKey} ${name}`)];
  });
  return { ...result, outputs: Object.fromEntries(outputs) };
}
