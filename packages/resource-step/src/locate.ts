import type { ApiResource, LookupOptions } from '@belay/api-paths';
import { BelayError, type JsonObject, type KubeObject } from '@belay/core';
import { ApiError, describeTarget, hasStatus, type Collection, type Target } from '@belay/kube';
import type { Reference } from './plan/selection.ts';
import { callOptions, type StepSession } from './session.ts';

/** An object's address and latest state. `object` is undefined while it does not exist. */
export interface Located {
  readonly target: Target;
  object: JsonObject | undefined;
}

export interface Existing extends Located {
  object: JsonObject;
}

export function resolve(
  session: StepSession,
  { type }: Reference,
  options?: LookupOptions,
): Promise<ApiResource> {
  const { discovery } = session.client;
  const lookup = { ...options, signal: session.signal };
  return typeof type === 'string'
    ? discovery.resolveType(type, lookup)
    : discovery.resolveKind(type.apiVersion, type.kind, lookup);
}

/** Throws when the manifest and the flags disagree about the namespace of a kind that has one. */
export function targetOf(session: StepSession, reference: Reference, resource: ApiResource): Target {
  const { namespace: flagged, subresource } = session.flags;
  const namespace = resource.namespaced ? (reference.namespace ?? flagged ?? session.namespace) : undefined;
  const target = { resource, namespace, name: reference.name, subresource };
  if (namespace === undefined || flagged === undefined || namespace === flagged) return target;
  throw new BelayError('InvalidManifest', `its namespace does not match the flag --namespace=${flagged}`, {
    object: describeTarget(target),
    remedy: 'Remove one of them.',
  });
}

/** Runs `act` on one object, resolving its kind only now: an earlier document may define it. */
export async function onTarget<T>(
  session: StepSession,
  reference: Reference,
  act: (target: Target) => Promise<T>,
): Promise<T> {
  const { type, name } = reference;
  let subject = `${typeof type === 'string' ? type : type.kind} ${name}`;
  try {
    return await rediscovering(async () => {
      const target = targetOf(session, reference, await resolve(session, reference));
      subject = describeTarget(target);
      return act(target);
    });
  } catch (error) {
    const anonymous = error instanceof BelayError && error.object === undefined && !session.signal.aborted;
    throw anonymous ? error.about(subject) : error;
  }
}

/** The object, or undefined. Unlike the client's `find`, it does not take an outdated path for absence. */
export async function find(session: StepSession, target: Target): Promise<KubeObject | undefined> {
  try {
    return await session.client.get(target, callOptions(session, target));
  } catch (error) {
    if (hasStatus(error, 404) && !error.pathUnknown) return undefined;
    throw error;
  }
}

/** The objects of some types that the step's selectors let through, and the collections they are in. */
export function search(
  session: StepSession,
  types: string,
): Promise<{ collections: Collection[]; matches: Existing[] }> {
  const { client, flags, signal } = session;
  const { labelSelector, fieldSelector } = flags;
  const namespace = flags.allNamespaces ? undefined : (flags.namespace ?? session.namespace);
  return rediscovering(async () => {
    const resources = await client.discovery.resolveTypes(types, { signal });
    const lists = resources.map(async (resource) => {
      const options = { ...callOptions(session, resource.plural), labelSelector, fieldSelector };
      const { items } = await client.list({ resource, namespace }, options);
      return items.map((object) => {
        const { name = '', namespace: home } = object.metadata;
        return { target: { resource, name, namespace: home || undefined }, object };
      });
    });
    return {
      collections: resources.map((resource) => ({ resource, namespace })),
      matches: (await Promise.all(lists)).flat(),
    };
  });
}

/** A 404 for an unserved path clears the client's discovery cache, so a second attempt resolves the kind afresh. */
async function rediscovering<T>(attempt: () => Promise<T>): Promise<T> {
  try {
    return await attempt();
  } catch (error) {
    if (error instanceof ApiError && error.pathUnknown) return attempt();
    throw error;
  }
}
