// `memoize`: a template's outputs, kept in a ConfigMap under a key. The entries are Argo's.
import { checkShape, parseDuration, stringifyJson, tryParseJson } from '@belay/core';
import * as z from 'zod/mini';
import { strategyOf } from '../../artifacts/garbage.ts';
import { hasStore } from '../../artifacts/location.ts';
import { withoutNullFields } from '../../spec/fields.ts';
import { readCacheKey } from '../../spec/settings.ts';
import { clusterOf } from '../../status/cluster.ts';
import { nodeHash } from '../../status/node-id.ts';
import { outputs as outputsSchema } from '../../status/read.ts';
import { timestamp } from '../../status/timestamp.ts';
import type { NodeStatus, Outputs } from '../../status/types.ts';
import { kindOf } from '../../templates/kinds.ts';
import { CancelScope } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { NodeOutcome } from '../nodes/node-tree.ts';
import { ask } from '../protocol/ask.ts';
import type { RunState } from '../run-state.ts';
import type { ActiveTemplate } from './call.ts';

const entrySchema = z.object({ nodeID: z.string(), outputs: outputsSchema, creationTimestamp: z.string() });

/** The node's outcome if its cache has one. A node asks only once. */
export function* recall(
  run: RunState,
  active: ActiveTemplate,
  resultIsUsed: boolean,
): Routine<NodeOutcome | undefined> {
  const { node, template, scope, cancelScope } = active;
  if (template.memoize === undefined || node.memoizationStatus) return undefined;
  const fill = (text: string): string => scope.fill(text, { strict: true });
  const { key: written, maxAge, cache } = template.memoize;
  const cluster = clusterOf(node);
  // What was done in one cluster has not been done in another.
  const suffix = cluster === undefined ? '' : `-cluster-${nodeHash(cluster)}`;
  const where = { key: readCacheKey(fill(written) + suffix), cacheName: fill(cache.configMap.name) };
  const text = yield* ask(
    run.outbox,
    { kind: 'readCache', ...where },
    { id: `recall ${node.id}`, cancelScope },
  );
  const entry = checkShape(entrySchema, withoutNullFields(tryParseJson(text ?? '') ?? null)).value;
  const age = run.scheduler.now - Date.parse(entry?.creationTimestamp ?? '');
  const isFresh = age <= (maxAge ? parseDuration(fill(maxAge)) : Infinity);
  // A result is kept only where it is used, so an earlier caller may have left none.
  const lacksResult =
    resultIsUsed && kindOf(template)?.hasResult === true && entry?.outputs?.result === undefined;
  const hit = isFresh && !lacksResult;
  run.nodes.setMemoization(node, { hit, ...where });
  const outputs: Outputs | undefined = entry?.outputs;
  return hit ? { phase: 'Succeeded', outputs } : undefined;
}

/** Stores the outputs of a node that missed its cache and then succeeded. Nothing cancels this. */
export function* remember(
  { outbox, scheduler, repository, spec }: RunState,
  node: NodeStatus,
): Routine<void> {
  const { id, phase, outputs, memoizationStatus: where } = node;
  if (where === undefined || where.hit || phase !== 'Succeeded') return;
  // With no repository, artifacts are where only this run can find them.
  if (repository === undefined && outputs?.artifacts?.some((artifact) => !hasStore(artifact))) return;
  // The entry would outlive them.
  if (outputs?.artifacts?.some((artifact) => strategyOf(artifact, spec.artifactGC))) return;
  const now = timestamp(scheduler.now);
  const entry = stringifyJson({
    nodeID: id,
    outputs: outputs ?? null,
    creationTimestamp: now,
    lastHitTimestamp: now,
  });
  const request = { kind: 'writeCache', cacheName: where.cacheName, key: where.key, entry } as const;
  yield* ask(outbox, request, { id: `remember ${id}`, cancelScope: new CancelScope(scheduler) });
}
