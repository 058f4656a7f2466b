// Offers an event to each WorkflowEventBinding of its namespace, with the rights of its sender.
import { randomBytes } from 'node:crypto';
import { BelayError, mapConcurrently, type KubeObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { argoVersion, submissionFor, timestamp, type ReceivedEvent } from '@belay/workflow';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { withServerMetadata } from '../objects/admission.ts';
import { collectionOf, withInstanceSelector } from '../objects/store.ts';

export const bindingKind = 'WorkflowEventBinding';
const bindingsAtOnce = 8;

/** Resolves once every workflow is created. A binding that fails holds back no other. */
export async function dispatch(context: RequestContext, event: ReceivedEvent): Promise<void> {
  const options = { signal: context.signal, labelSelector: withInstanceSelector(context) };
  const { items } = await context.client.list(await collectionOf(context, bindingKind), options);
  const failures = await mapConcurrently(items, bindingsAtOnce, async (binding) => {
    try {
      await submit(context, binding, { ...event, seed: `${event.seed}/${binding.metadata.name}` });
      return [];
    } catch (thrown) {
      const error = BelayError.from(thrown);
      await recordFailure(context, binding, error).catch(() => {});
      return `${binding.metadata.name}: ${error.message}`;
    }
  });
  if (failures.flat().length > 0)
    throw new HttpError(500, `failed to dispatch event: ${failures.flat().join('\n')}`);
}

async function submit(context: RequestContext, binding: KubeObject, event: ReceivedEvent): Promise<void> {
  const { client, signal } = context;
  const submission = submissionFor(binding, event);
  if (submission === undefined) return;
  const { kind, name } = submission.template;
  const template = await client.get({ ...(await collectionOf(context, kind)), name }, { signal });
  const document = await withServerMetadata(context, submission.workflowFrom(template));
  // It is sent only once: with a generateName, a repeat after a lost reply would run the workflow twice.
  await client
    .create(await collectionOf(context, 'Workflow'), document, {
      signal,
      once: true,
      metadataOnly: true,
    })
    .catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      throw new BelayError(error.code, error.reason, {
        remedy: 'If this event is a repeat, its workflow exists, and nothing is needed.',
      });
    });
}

/** The binding's owner does not see the answer, and the sender's account may not write Events. */
async function recordFailure(
  { ownClient, client: callerClient, signal }: RequestContext,
  { metadata: { name, namespace, uid } }: KubeObject,
  { reason }: BelayError,
): Promise<void> {
  const [client, now] = [ownClient ?? callerClient, timestamp(Date.now())];
  const event = {
    metadata: { name: `${name}.${randomBytes(8).toString('hex')}` },
    involvedObject: { apiVersion: argoVersion, kind: bindingKind, name, namespace, uid },
    type: 'Warning',
    reason: 'WorkflowEventBindingError',
    message: `failed to dispatch event: ${reason}`.slice(0, 1000),
    source: { component: 'belay-controller' },
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
  };
  const resource = await client.discovery.resolveKind('v1', 'Event', { signal });
  await client.create({ resource, namespace }, event, { signal, once: true, metadataOnly: true });
}
