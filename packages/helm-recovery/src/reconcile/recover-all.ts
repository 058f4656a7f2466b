import { BelayError, mapConcurrently } from '@belay/core';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { findTargetVersion } from '../diagnosis/compatibility.ts';
import { reporter } from '../diagnosis/report.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { readHistory, type History, type ReleaseId } from '../records/history.ts';
import { listHistories } from '../records/listing.ts';
import { recoverActionsFor, type RecoverOptions } from './recover-actions.ts';
import { migrationPlanFor, recoverRelease, type Recovery } from './recover.ts';

/** A rollback or a revival is a decision about one release. Each message starts with its release. */
export interface RecoverAllOptions extends Omit<RecoverOptions, 'rollback' | 'revive'> {
  readonly allNamespaces?: boolean | undefined;
}

export type RecoveryOutcome = ReleaseId & (Recovery | { readonly error: BelayError });

const concurrency = 4;

/** Recovers each release of a namespace, or of all. One that fails is an outcome like any other. */
export async function recoverReleases(
  cluster: HelmCluster,
  options: RecoverAllOptions = {},
): Promise<RecoveryOutcome[]> {
  const calls = { signal: options.signal, onWarning: options.onWarning };
  const target = await findTargetVersion(cluster, options.kubeVersion, calls);
  const within = options.allNamespaces ? undefined : (options.namespace ?? cluster.namespace);
  const report = reporter(cluster, calls, target);

  const recover = async (listed: History): Promise<Recovery> => {
    options.signal?.throwIfAborted();
    const { name, namespace } = listed;
    // A listing leaves out the bodies of superseded revisions, which a migration rewrites too.
    const history = options.migrateApis ? await readHistory(cluster, listed, calls) : listed;
    const scope = { client: cluster.client, namespace, calls };
    const { migrations, postponed, warnings } = await migrationPlanFor(scope, history, options, target);
    const onWarning = (warning: string): void => options.onWarning?.(`${namespace}/${name}: ${warning}`);
    // Most releases need nothing, and so no Lease.
    if (recoverActionsFor(recoveryStateOf(history), migrations, {}).length === 0) {
      for (const warning of warnings) onWarning(warning);
      return { actions: [], postponed, backups: [], release: await report(history) };
    }
    return recoverRelease(cluster, name, {
      ...options,
      namespace,
      onProgress: (message) => options.onProgress?.(`${namespace}/${name}: ${message}`),
      onWarning,
    });
  };
  return mapConcurrently(await listHistories(cluster, within, calls), concurrency, async (listed) => ({
    name: listed.name,
    namespace: listed.namespace,
    ...(await recover(listed).catch((error: unknown) => ({ error: BelayError.from(error) }))),
  }));
}
