// Only the leader has the table of locks, and any replica may answer, so the locks are read from the statuses that the
// table is built from.
import {
  annotationOf,
  asKubeObject,
  BelayError,
  mapConcurrently,
  objectAt,
  textAt,
  type KubeObject,
} from '@belay/core';
import { createdBy, hasStatus } from '@belay/kube';
import { locksKey, locksOfPod } from '@belay/pods';
import { completedLabel, decompressNodes } from '@belay/workflow';
import * as z from 'zod/mini';
import { isController } from '../http/host-program.ts';
import type { RequestContext } from '../http/request-context.ts';
import { lockUsesOf, parseLockId, usageOf, type LockName, type LockUse } from '../locks/usage.ts';
import { collectionOf, withInstanceSelector } from '../objects/store.ts';
import { responses, text, type Routes } from './schemas.ts';

const user = z.object({
  namespace: z.string(),
  workflow: text,
  uid: text,
  nodeId: text,
  step: text,
  callers: z.optional(z.array(z.string())),
  pod: text,
  priority: z.optional(z.number()),
  createdAt: text,
  startedAt: text,
});
const lock = z.object({
  id: z.string(),
  namespace: z.string(),
  name: z.string(),
  key: text,
  /** How many may hold it at once. */
  limit: z.optional(z.int()),
  /** Why its limit is not known. */
  problem: text,
  holders: z.array(user),
  holderCount: z.int(),
  waiters: z.array(user),
  waiterCount: z.int(),
});
const report = z.object({ locks: z.array(lock), warnings: z.array(z.string()) });
/** Only the first warning about each subject is kept. */
type Warn = (subject: 'locks' | 'workflows' | 'pods', warning: string) => void;

const [mostLocks, mostUsers] = [200, 50];

export function addLockRoutes(routes: Routes): void {
  routes.route({
    method: 'GET',
    url: '/belay/v1/locks/:namespace',
    schema: {
      operationId: 'ListLocks',
      summary:
        "Lists the mutexes and semaphores that a namespace's workflows use, with their holders and waiters",
      response: responses(report),
    },
    handler: ({ context }) => listLocks(context),
  });
}

async function listLocks(context: RequestContext): Promise<z.output<typeof report>> {
  const warnings = new Map<string, string>();
  const warn: Warn = (subject, warning) => void warnings.set(subject, warnings.get(subject) ?? warning);
  const all = usageOf(await withOtherNamespaces(context, await readUses(context, warn), warn));
  if (all.length > mostLocks)
    warn('locks', `Of ${all.length} locks, the ${mostLocks} with the most waiters are shown.`);
  const configMaps = new Map<string, Promise<KubeObject | undefined>>();
  const locks = await mapConcurrently(all.slice(0, mostLocks), 10, async ({ id, holders, waiters }) => ({
    id,
    ...parseLockId(id),
    ...(await limitOf(context, parseLockId(id), configMaps)),
    holders: holders.slice(0, mostUsers),
    holderCount: holders.length,
    waiters: waiters.slice(0, mostUsers),
    waiterCount: waiters.length,
  }));
  return { locks, warnings: [...warnings.values()] };
}

/** A workflow may name a lock of any namespace, so the holder of one that is awaited here may be anywhere. */
async function withOtherNamespaces(context: RequestContext, uses: LockUse[], warn: Warn): Promise<LockUse[]> {
  const { namespace, settings } = context;
  const watchesOneNamespace = isController(context) && settings.namespace !== undefined;
  if (namespace === undefined || uses.length === 0 || watchesOneNamespace) return uses;
  try {
    const ids = new Set(uses.map(({ id }) => id));
    const everywhere = await readUses({ ...context, namespace: undefined }, warn);
    const elsewhere = everywhere.filter((use) => ids.has(use.id) && use.user.namespace !== namespace);
    return [...uses, ...elsewhere];
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    warn(
      'workflows',
      'Workflows of other namespaces may hold or await these locks too. You may not list them.',
    );
    return uses;
  }
}

async function readUses(context: RequestContext, warn: Warn): Promise<LockUse[]> {
  const { client, signal } = context;
  const unfinished = withInstanceSelector(context, `${completedLabel}!=true`);
  // Pods come first: one that is listed before its workflow was created would be taken for an orphan.
  const pods = await podsWithLocks(context, unfinished, warn);
  const uses: LockUse[][] = [];
  const uids = new Set<string | undefined>();
  const options = { signal, labelSelector: unfinished, pageSize: 200 };
  for await (const { items } of client.pages(await collectionOf(context, 'Workflow'), options)) {
    for (const workflow of items) {
      uids.add(workflow.metadata.uid);
      if (objectAt(workflow, 'status', 'synchronization'))
        uses.push(lockUsesOf(asKubeObject(await decompressNodes(workflow))));
    }
  }
  return [...uses.flat(), ...pods.flatMap(({ owner, held }) => (uids.has(owner) ? [] : held))];
}

/** A pod keeps its locks until it has stopped, even after its workflow has ended or been deleted. */
async function podsWithLocks(
  context: RequestContext,
  unfinished: string,
  warn: Warn,
): Promise<{ owner: string | undefined; held: LockUse[] }[]> {
  const options = {
    signal: context.signal,
    labelSelector: `${locksKey},${unfinished}`,
    fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed',
    metadataOnly: true,
  };
  try {
    const { items } = await context.client.list(await collectionOf(context, 'Pod', 'v1'), options);
    return items.map((pod) => {
      const { namespace = '', name, creationTimestamp, ownerReferences } = pod.metadata;
      const holder = { namespace, pod: name, startedAt: creationTimestamp ?? undefined };
      return {
        owner: annotationOf(pod, createdBy)?.split('/')[0] ?? ownerReferences?.[0]?.uid,
        held: locksOfPod(pod).map((id) => ({ id, isHolding: true, user: holder })),
      };
    });
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const where = context.namespace ?? 'all namespaces';
    warn(
      'pods',
      `A pod that has outlived its workflow may hold a lock too. You may not list the pods of ${where}.`,
    );
    return [];
  }
}

async function limitOf(
  context: RequestContext,
  { namespace, name, key }: LockName,
  configMaps: Map<string, Promise<KubeObject | undefined>>,
): Promise<{ limit: number } | { problem: string }> {
  if (key === undefined) return { limit: 1 };
  const id = `${namespace}/${name}`;
  const read = async (): Promise<KubeObject | undefined> => {
    const target = { ...(await collectionOf(context, 'ConfigMap', 'v1')), namespace, name };
    return context.client.find(target, { signal: context.signal });
  };
  if (!configMaps.has(id)) configMaps.set(id, read());
  try {
    const size = textAt(await configMaps.get(id), 'data', key)?.trim() ?? '';
    if (/^\d{1,9}$/.test(size)) return { limit: Number(size) };
    return { problem: `The ConfigMap ${id} has no whole number under the key '${key}'.` };
  } catch (error) {
    context.signal.throwIfAborted();
    const reason = hasStatus(error, 403) ? 'you may not get it' : BelayError.from(error).reason;
    return { problem: `Its limit is in the ConfigMap ${id}: ${reason}.` };
  }
}
