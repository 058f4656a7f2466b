import { BelayError, messageOf } from '@belay/core';
import { ApiError, describeTarget } from '@belay/kube';
import { act } from './actions/act.ts';
import { deleteCreated, resume } from './actions/resume.ts';
import type { Sighting } from './locate.ts';
import { extractOutputs, fallbacksOf, listOf, secretsAmong } from './outputs.ts';
import { planStep, type Plan } from './plan/plan.ts';
import type { Session, StepOptions } from './session.ts';
import type { ResourceStep } from './step.ts';
import { waitForAll, withoutRepeats } from './wait.ts';

export interface StepResult {
  /** Absent when the step succeeded. */
  readonly error?: BelayError;
  /** From the one snapshot that ended the wait, whether in success or failure. */
  readonly outputs: Record<string, string>;
  /** The outputs that may hold a Secret's contents, and should not be shown. */
  readonly secrets: readonly string[];
}

/** Checks the step, acts, waits, and reads the outputs. Never rejects. */
export async function runResourceStep(step: ResourceStep, options: StepOptions): Promise<StepResult> {
  try {
    const { session, plan } = await open(step, options);
    const sightings = await (options.acted ? resume : act)(session, plan);
    if (plan.success !== undefined) options.onActed?.();
    const error = await wait(session, plan, sightings).then(
      () => undefined,
      (thrown: unknown) => explain(thrown, options),
    );
    return await conclude(session, plan, sightings, error);
  } catch (thrown) {
    return { error: explain(thrown, options), outputs: {}, secrets: [] };
  }
}

/**
 * Deletes the objects that a step created, in this attempt or an earlier one, and no others. It does not wait
 * for them to go. Never rejects.
 */
export async function undoResourceStep(
  step: ResourceStep,
  marks: readonly string[],
  options: StepOptions,
): Promise<StepResult> {
  try {
    const { session, plan } = await open(step, { ...options, onWarning: () => {} });
    for (const mark of marks) await deleteCreated({ ...session, mark }, plan);
    return { outputs: {}, secrets: [] };
  } catch (thrown) {
    return { error: explain(thrown, options), outputs: {}, secrets: [] };
  }
}

export async function open(
  step: ResourceStep,
  options: StepOptions,
): Promise<{ session: Session; plan: Plan }> {
  const { signal, onWarning, connect } = options;
  signal.throwIfAborted();
  const plan = await planStep(step, onWarning, connect !== undefined, options.lane);
  const { flags, setOwnerReference } = plan;
  const session = { flags, setOwnerReference, ...options, onProgress: withoutRepeats(options.onProgress) };
  if (connect === undefined || (flags.kubeconfig ?? flags.context) === undefined) return { session, plan };
  // In another cluster, an owner reference to the workflow would get the object collected.
  const client = await connect(flags);
  return {
    session: { ...session, client, namespace: client.namespace, owner: { ...options.owner, stored: false } },
    plan,
  };
}

async function wait(session: Session, plan: Plan, sightings: readonly Sighting[]): Promise<unknown> {
  const { work, flags, success, failure } = plan;
  if ((success ?? failure) === undefined) return undefined;
  const changesSpec = work.action !== 'get' && flags.subresource !== 'status';
  const origin = flags.dryRun !== undefined ? 'rehearsed' : changesSpec ? 'written' : 'read';
  const { client, signal, onProgress, onWarning } = session;
  return waitForAll(client, sightings, { signal, onProgress, onWarning, success, failure, origin });
}

async function conclude(
  session: Session,
  { work, flags, outputs }: Plan,
  sightings: readonly Sighting[],
  failure: BelayError | undefined,
): Promise<StepResult> {
  const objects = sightings.map(({ object }) => object).filter((object) => object !== undefined);
  if (outputs.length === 0 || (objects.length === 0 && failure !== undefined))
    return { ...(failure && { error: failure }), outputs: {}, secrets: [] };
  if (objects.length === 0 && flags.ignoreNotFound) return { outputs: fallbacksOf(outputs), secrets: [] };

  // The shape goes by what was asked for, not by how many were found.
  const selection = work.action === 'get' ? work.selection : undefined;
  const asked = selection?.by === 'name' ? selection.references.length : sightings.length;
  const only = selection?.by !== 'query' && asked === 1 ? sightings[0] : undefined;
  const subject = only === undefined ? 'the List' : describeTarget(only.target);
  const { values, errors } = await extractOutputs(outputs, only?.object ?? listOf(objects), subject);

  const [error, ...lesser] = failure === undefined ? errors : [failure, ...errors];
  for (const { message } of lesser) session.onWarning(message);
  return { ...(error && { error }), outputs: values, secrets: secretsAmong(values, objects) };
}

/** By the server's word for a refusal, where the client has no advice of its own. */
const remedies: Readonly<Record<string, string>> = {
  NotFound: 'Check the name and the namespace, and that the step that creates it comes first.',
  Forbidden: 'Grant the right that the message names, or satisfy the policy that it names.',
  Conflict:
    'Remove resourceVersion and uid from the manifest; with --server-side, consider --force-conflicts.',
  UnsupportedMediaType: 'A custom resource takes no strategic patch: use mergeStrategy merge or json.',
  BadRequest: 'Correct what the message names.',
};

function explain(thrown: unknown, { signal }: StepOptions): BelayError {
  if (thrown instanceof ApiError && thrown.remedy === undefined) {
    const { code, reason, object, statusReason } = thrown;
    return new BelayError(code, reason, { object, remedy: remedies[statusReason], cause: thrown });
  }
  if (thrown instanceof BelayError || !signal.aborted) return BelayError.from(thrown);
  return new BelayError('Interrupted', `stopped: ${messageOf(signal.reason)}`, { cause: thrown });
}
