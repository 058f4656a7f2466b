// The database knows nothing of callers, so Kubernetes is asked what each one may do with Workflows.
import type { Archive, Filter } from '@belay/archive';
import { valueAt, type KubeObject } from '@belay/core';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';

export function archiveOf({ settings: { archive } }: RequestContext): Archive {
  if (archive?.isConfigured) return archive;
  throw new HttpError(501, 'this server has no archive', "Give the controller the setting 'persistence'.");
}

interface Scope {
  /** Undefined means all. */
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

type Verb = 'get' | 'list' | 'delete';

export async function isAllowed(
  { client, signal }: RequestContext,
  verb: Verb,
  { namespace, name }: Scope,
): Promise<boolean> {
  const resourceAttributes = { group: 'argoproj.io', resource: 'workflows', verb, namespace, name };
  const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
  const review = await client.request({
    method: 'POST',
    path,
    body: { spec: { resourceAttributes } },
    signal,
  });
  return valueAt(review, 'status', 'allowed') === true;
}

export async function authorize(context: RequestContext, verb: Verb, scope: Scope): Promise<void> {
  if (await isAllowed(context, verb, scope)) return;
  const { namespace } = scope;
  const [where, remedy] = namespace
    ? [`namespace "${namespace}"`, remedyIn(context)]
    : ['all namespaces', "Name one with the query parameter 'namespace'."];
  throw new HttpError(403, `Permission denied, you are not allowed to ${verb} workflows in ${where}`, remedy);
}

/** With delegation, a namespace's own rules count only for a request that names it. */
function remedyIn({ settings }: RequestContext): string {
  return settings.sso?.delegates
    ? "Name it with the query parameter 'namespace', or ask for that right."
    : 'Ask for that right.';
}

export function exactly(value: string | undefined): Filter['name'] {
  return value ? [{ operator: 'Exact', value }] : [];
}

export interface Identity extends Scope {
  readonly uid?: string | undefined;
}

/** Of several workflows with the name, the one that started last. */
export async function findArchived(
  context: RequestContext,
  identity: Identity,
): Promise<KubeObject | undefined> {
  const { uid, namespace, name } = identity;
  const isNamed = Boolean(namespace && name);
  if (!uid && !isNamed)
    throw new HttpError(400, 'both name and namespace are required if uid is not specified');
  // With only a uid, the right cannot be checked yet. A token that Kubernetes rejects still never reaches the database.
  await (isNamed ? authorize(context, 'get', identity) : context.caller.username(context.signal));
  const filter =
    uid && !isNamed ? { uid } : { uid: uid || undefined, namespace: exactly(namespace), name: exactly(name) };
  const workflow = await archiveOf(context).find(filter);
  if (workflow && !isNamed) await authorize(context, 'get', workflow.metadata);
  return workflow;
}

export async function getArchived(context: RequestContext, identity: Identity): Promise<KubeObject> {
  const workflow = await findArchived(context, identity);
  if (workflow) return workflow;
  throw new HttpError(404, `archived workflow '${identity.uid || identity.name}' not found`);
}
