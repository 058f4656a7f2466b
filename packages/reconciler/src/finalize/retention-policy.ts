// `retentionPolicy`: keeps the newest finished Workflows of each phase, and deletes the others.
import { awaitsArchive } from '@belay/archive';
import { BelayError, byCodePoint, mapConcurrently, sleep } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { phaseLabel } from '@belay/workflow';
import type { Config } from '../config/config.ts';
import type { Dependencies } from '../dependencies.ts';
import { keyOf, type CacheEntry } from '../metadata-cache.ts';
import { requeueDelay } from '../retry.ts';
import { watchFinished } from './finished-workflows.ts';
import { whileConfigured } from './while-configured.ts';

type RetentionPolicy = NonNullable<Config['retentionPolicy']>;

const deletionsAtOnce = 8;
const reviewInterval = 250;

function limitsOf({ completed, failed, errored }: RetentionPolicy): [phase: string, count: number][] {
  return Object.entries({ Succeeded: completed, Failed: failed, Error: errored }).flatMap(([phase, count]) =>
    count === undefined ? [] : [[phase, count]],
  );
}

/** The Workflows beyond the policy's counts. Pure. */
export function surplusOf(entries: Iterable<CacheEntry>, policy: RetentionPolicy): CacheEntry[] {
  const newestFirst = [...entries]
    .filter(({ isBeingDeleted }) => !isBeingDeleted)
    .toSorted((a, b) => b.createdAt - a.createdAt || byCodePoint(keyOf(b.target), keyOf(a.target)));
  return limitsOf(policy).flatMap(([phase, count]) =>
    newestFirst.filter(({ labels }) => labels?.[phaseLabel] === phase).slice(count),
  );
}

/** Runs until the signal aborts. It watches only the phases that have a count, so the policy bounds its memory. */
export function startRetentionPolicy(dependencies: Dependencies, signal: AbortSignal): void {
  void whileConfigured(
    () => dependencies.config().retentionPolicy,
    (policy, running) => void enforce(dependencies, policy, running),
    signal,
  );
}

async function enforce(
  dependencies: Dependencies,
  policy: RetentionPolicy,
  signal: AbortSignal,
): Promise<void> {
  const { client, config, log } = dependencies;
  const phases = limitsOf(policy).map(([phase]) => phase);
  if (phases.length === 0) return;
  const cache = watchFinished(dependencies, `${phaseLabel} in (${phases.join()})`, signal);
  let [hasChanged, failures, settings] = [false, 0, config().persistence];
  cache.onChange = () => (hasChanged = true);
  /** Resolves to the error, if it is worth another try. One Workflow that a webhook protects holds up no other. */
  const remove = async ({ target, version }: CacheEntry): Promise<unknown> => {
    // `argo retry` may have restarted the workflow since the watch saw it.
    const options = { propagationPolicy: 'Background', preconditions: { resourceVersion: version } };
    return client.delete(target, options, { signal, metadataOnly: true }).then(
      () => undefined,
      (error: unknown) => (hasStatus(error, 409) || signal.aborted ? undefined : error),
    );
  };
  while (!signal.aborted) {
    if (hasChanged || failures > 0 || settings !== config().persistence) {
      [hasChanged, settings] = [false, config().persistence];
      const surplus = surplusOf(cache.entries.values(), policy).filter(
        ({ labels }) => !awaitsArchive(settings, labels),
      );
      const error = (await mapConcurrently(surplus, deletionsAtOnce, remove)).find(Boolean);
      if (error)
        log.error({ cause: BelayError.from(error).message }, 'cannot apply retentionPolicy; trying again');
      failures = error ? failures + 1 : 0;
    }
    await sleep(failures > 0 ? requeueDelay(failures) : reviewInterval, signal).catch(() => {});
  }
}
