// Workflows and their kin, read and written as the caller.
import { textAt, type JsonObject } from '@belay/core';
import { hasStatus, type Collection, type Target } from '@belay/kube';
import { expanded, fitted } from '@belay/runner';
import { argoVersion, instanceLabel } from '@belay/workflow';
import { Refusal } from '../refusals.ts';
import type { Context } from '../route.ts';
import { newestFirst, placeOf } from './order.ts';

const mostConflicts = 30;

export async function allOf(
  { client, namespace, signal }: Context,
  kind: string,
  apiVersion = argoVersion,
): Promise<Collection> {
  return {
    resource: await client.discovery.resolveKind(apiVersion, kind, { signal, patience: 0 }),
    namespace,
  };
}

/** A label selector that also keeps to the server's instance id. */
export function ofThisInstance({ site }: Context, selector?: string): string {
  return [selector, site.instanceId ? `${instanceLabel}=${site.instanceId}` : `!${instanceLabel}`]
    .filter(Boolean)
    .join(',');
}

function expectThisInstance({ site }: Context, object: JsonObject): void {
  if (textAt(object, 'metadata', 'labels', instanceLabel) === site.instanceId) return;
  const reason = `'${textAt(object, 'metadata', 'name')}' is not managed by the current Argo Server`;
  throw new Refusal(
    400,
    reason,
    `This one serves ${site.instanceId ? `the instance id ${site.instanceId}` : 'those without an instance id'}.`,
  );
}

interface Found {
  readonly target: Target;
  readonly object: JsonObject;
}

/** A template serves every controller, so only what is run has to have the instance id. */
export async function existing(context: Context, kind: string, name = context.name): Promise<Found> {
  const target = { ...(await allOf(context, kind)), name };
  const object = await context.client.get(target, { signal: context.signal });
  if (!kind.endsWith('Template')) expectThisInstance(context, object);
  return { target, object };
}

/** The workflow that the path names, as it is stored. `@latest` is the newest. */
export async function workflowOf(context: Context): Promise<Found> {
  return existing(context, 'Workflow', await nameOf(context));
}

export async function nameOf(context: Context): Promise<string> {
  if (context.name !== '@latest') return context.name;
  const options = { signal: context.signal, labelSelector: ofThisInstance(context), metadataOnly: true };
  const { items } = await context.client.list(await allOf(context, 'Workflow'), options);
  const [latest] = items.map(placeOf).toSorted(newestFirst);
  if (latest === undefined) throw new Refusal(404, 'no workflows found');
  return latest.name;
}

/** Writes an edit on the version that it was made from, and makes it again if the controller got there first. */
export async function edit(
  context: Context,
  change: (workflow: JsonObject) => JsonObject | Promise<JsonObject>,
): Promise<JsonObject> {
  for (let conflicts = 0; ; conflicts++) {
    const { target, object } = await workflowOf(context);
    const changed = await fitted(await change(await expanded(object)));
    try {
      return await expanded(
        await context.client.replace(target, changed, { signal: context.signal, once: true }),
      );
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts === mostConflicts) throw error;
    }
  }
}
