import { BelayError, stringifyJson, type JsonObject, type KubeObject } from '@belay/core';
import { hasStatus, type Target } from '@belay/kube';
import { outcomeOf, isRepeatable, type Operation } from '../merge/json-patch.ts';
import { callOptions, writeOptions, type StepSession } from '../session.ts';
import { readThenWrite } from './read-then-write.ts';

/** Keys that a merge patch would store as data instead of obeying. */
const directive = /"\$(patch|retainKeys|(setElementOrder|deleteFromPrimitiveList)\/[^"]*)":/;

/** With no strategy given, strategic; or merge where the kind does not take that, as no custom kind does. */
export async function patch(
  session: StepSession,
  target: Target,
  body: JsonObject,
  strategy: 'strategic' | 'merge' | undefined,
): Promise<JsonObject> {
  const { client, flags } = session;
  if (flags.dryRun === 'client') return client.get(target, callOptions(session, target));
  const options = writeOptions(session, target, 'kubectl-patch');
  try {
    return await client.patch(target, strategy ?? 'strategic', body, options);
  } catch (error) {
    if (strategy !== undefined || !hasStatus(error, 415) || directive.test(stringifyJson(body))) throw error;
    return client.patch(target, 'merge', body, options);
  }
}

/**
 * A patch that is not idempotent, such as an append, is tied to the resourceVersion that was read, so the server
 * applies it at most once. If the reply is lost, the object shows whether it was applied.
 */
export function jsonPatch(
  session: StepSession,
  target: Target,
  operations: Operation[],
): Promise<JsonObject> {
  const { client, flags } = session;
  const read = (): Promise<KubeObject> => client.get(target, callOptions(session, target));
  if (flags.dryRun === 'client') return read();
  const options = writeOptions(session, target, 'kubectl-patch');
  if (isRepeatable(operations)) return client.patch(target, 'json', operations, options);

  /** The object as it was before an attempt that got no reply. */
  let unanswered: KubeObject | undefined;
  return readThenWrite(read, async (live) => {
    const { uid, resourceVersion } = live.metadata;
    if (unanswered !== undefined) {
      const outcome = uid === unanswered.metadata.uid ? outcomeOf(operations, unanswered, live) : 'unknown';
      if (outcome === 'applied') return live;
      if (outcome === 'unknown') {
        const reason =
          'the reply to a JSON patch was lost, and another writer has since changed the same fields';
        const remedy = 'Look at the object to see whether the patch was applied; it was not sent again.';
        throw new BelayError('OutcomeUnknown', reason, { remedy });
      }
      unanswered = undefined;
    }
    const guard = { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion };
    return client.patch(target, 'json', [guard, ...operations], {
      ...options,
      onRetry: (error) => {
        options.onRetry?.(error);
        if (!hasStatus(error, 429)) unanswered = live;
      },
    });
  });
}
