import { BelayError, messageOf } from '@belay/core';
import { ApiError, describeTarget } from '@belay/kube';
import { act } from './actions/act.ts';
import { deleteCreated, resume } from './actions/resume.ts';
import type { Located } from './locate.ts';
import { extractOutputs, secretsAmong } from './outputs.ts';
import { planStep, writesSpec, type Plan } from './plan/plan.ts';
import type { StepSession, StepOptions } from './session.ts';
import type { ResourceStep } from './step.ts';
import { waitForAll, withoutRepeats } from './wait.ts';

export interface ResourceStepResult {
  /** Absent when the step succeeded. */
  readonly error?: BelayError;
  /** From the one snapshot that ended the wait, whether in success or failure. */
  readonly outputs: Record<string, string>;
  /** The outputs that may hold a Secret's contents, and should not be shown. */
  readonly secrets: readonly string[];
}

/** Checks the step, acts, waits, and reads the outputs. Never rejects. */
export async function runResourceStep(step: ResourceStep, options: StepOptions): Promise<ResourceStepResult> {
  try {
    const { session, plan } = await openSession(step, options);
    const targets = await (options.acted ? resume : act)(session, plan);
    if (plan.success !== undefined) options.onActed?.();
    const error = await wait(session, plan, targets).then(
      () => undefined,
      (thrown: unknown) => withRemedy(thrown, options),
    );
    return await resultOf(session, plan, targets, error);
  } catch (thrown) {
    return { error: withRemedy(thrown, options), outputs: {}, secrets: [] };
  }
}

/**
 * Deletes the objects that a step created, in this attempt or an earlier one, and no others. It does not wait
 * for them to go. Never rejects.
 */
export async function undoResourceStep(
  step: ResourceStep,
  idempotencyKeys: readonly string[],
  options: StepOptions,
): Promise<ResourceStepResult> {
  try {
    const { session, plan } = await openSession(step, { ...options, onWarning: () => {} });
    for (const idempotencyKey of idempotencyKeys) await deleteCreated({ ...session, idempotencyKey }, plan);
    return { outputs: {}, secrets: [] };
  } catch (thrown) {
    return { error: withRemedy(thrown, options), outputs: {}, secrets: [] };
  }
}

export async function openSession(
  step: ResourceStep,
  options: StepOptions,
): Promise<{ session: StepSession; plan: Plan }> {
  const { signal, onWarning, connect, mark: idempotencyKey } = options;
  const onProgress = withoutRepeats(options.onProgress);
  signal.throwIfAborted();
  const plan = await planStep(step, onWarning, connect !== undefined, options.lane);
  const { flags, setOwnerReference } = plan;
  const session = { flags, setOwnerReference, ...options, idempotencyKey, onProgress };
  if (connect === undefined || (flags.kubeconfig ?? flags.context) === undefined) return { session, plan };
  // In another cluster, an owner reference to the workflow would get the object collected.
  const client = await connect(flags);
  const owner = { ...options.owner, stored: false };
  return { session: { ...session, client, namespace: client.namespace, owner }, plan };
}

async function wait(session: StepSession, plan: Plan, targets: readonly Located[]): Promise<unknown> {
  const { flags, success, failure } = plan;
  if ((success ?? failure) === undefined) return undefined;
  const origin = flags.dryRun !== undefined ? 'dry-run' : writesSpec(plan) ? 'written' : 'read';
  const { client, signal, onProgress, onWarning } = session;
  return waitForAll(client, targets, { signal, onProgress, onWarning, success, failure, origin });
}

export async function resultOf(
  session: StepSession,
  { work, flags, outputs }: Plan,
  targets: readonly Located[],
  failure: BelayError | undefined,
): Promise<ResourceStepResult> {
  const objects = targets.map(({ object }) => object).filter((object) => object !== undefined);
  if (outputs.length === 0 || (objects.length === 0 && failure !== undefined))
    return { ...(failure && { error: failure }), outputs: {}, secrets: [] };
  if (objects.length === 0 && flags.ignoreNotFound)
    return {
      outputs: Object.fromEntries(outputs.map(({ name, fallback }) => [name, fallback])),
      secrets: [],
    };

  // One object or a List: that depends on what was asked for, not on how many were found.
  const selection = work.action === 'get' ? work.selection : undefined;
  const asked = selection?.by === 'name' ? selection.references.length : targets.length;
  const only = selection?.by !== 'query' && asked === 1 ? targets[0] : undefined;
  const subject = only === undefined ? 'the List' : describeTarget(only.target);
  const list = { apiVersion: 'v1', kind: 'List', metadata: { resourceVersion: '' }, items: objects };
  const { values, errors } = await extractOutputs(outputs, only?.object ?? list, subject);

  const [error, ...otherErrors] = failure === undefined ? errors : [failure, ...errors];
  for (const { message } of otherErrors) session.onWarning(message);
  return { ...(error && { error }), outputs: values, secrets: secretsAmong(values, objects) };
}

/** Remedies by the Status's `reason`, for errors to which the client adds none. */
const remedies: Readonly<Record<string, string>> = {
  NotFound: 'Check the name and the namespace, and that the step that creates it comes first.',
  Forbidden: 'Grant the right that the message names, or satisfy the policy that it names.',
  Conflict:
    'Remove resourceVersion and uid from the manifest; with --server-side, consider --force-conflicts.',
  UnsupportedMediaType: 'A custom resource takes no strategic patch: use mergeStrategy merge or json.',
  BadRequest: 'Correct what the message names.',
};

export function withRemedy(thrown: unknown, { signal }: StepOptions): BelayError {
  if (thrown instanceof ApiError && thrown.remedy === undefined) {
    const { code, reason, object, statusReason } = thrown;
    return new BelayError(code, reason, { object, remedy: remedies[statusReason], cause: thrown });
  }
  if (thrown instanceof BelayError || !signal.aborted) return BelayError.from(thrown);
  return new BelayError('Interrupted', `stopped: ${messageOf(signal.reason)}`, { cause: thrown });
}
