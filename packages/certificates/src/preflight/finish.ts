import { BelayError } from '@belay/core';
import type { Site } from '../cluster/session.ts';
import { usersIssuedBy } from '../files/kubeconfig-file.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import type { Journal } from '../rotation/journal.ts';
import { successionIn } from '../rotation/phase.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { warnOfStrays } from '../verify/bundles.ts';
import { nodesBesides, renewedNodes, vouchesForClients } from './nodes.ts';

/** Refuses to drop the old authority while anything known may still depend on it. */
export async function checkFinish(
  site: Site,
  journal: Journal,
  { plan, holdings, ignoreNodes }: { plan: PkiPlan; holdings: Holdings; ignoreNodes?: boolean | undefined },
): Promise<void> {
  const succession = successionIn(journal, plan);
  if (succession === undefined || journal.phase !== 'finish') {
    throw new BelayError('RotationRefused', 'the plan has a certificate that is still of the old authority', {
      remedy: `Switch it first: belay certs rotate --ca ${journal.authority?.name}`,
    });
  }
  for (const holder of holdings.kubeconfigsOf(succession.entry)) {
    const [user] = usersIssuedBy(holder, succession.old);
    if (user === undefined) continue;
    throw new BelayError(
      'RotationRefused',
      `the user '${user.name}' still has a client certificate of the old authority, and would be locked out`,
      {
        object: holder.file,
        remedy: `Renew ${user.certificate.file ?? 'it'}, or list it under 'certificates' and run: belay certs rotate --ca ${succession.entry.name}`,
      },
    );
  }
  await warnOfStrays(site, succession);
  if (!(await vouchesForClients(site, succession, journal))) return;
  const nodes = await nodesBesides(site, await renewedNodes(site, succession, journal));
  if (nodes.length === 0) return;
  const reason = `these nodes are not shown to hold a certificate of the new authority, and would be locked out: ${nodes.join(', ')}`;
  if (ignoreNodes) return site.patience.warn(reason);
  throw new BelayError('RotationRefused', reason, {
    object: `authority ${succession.entry.name}`,
    remedy:
      'Have each kubelet request a new client certificate, or add --ignore-nodes if you know that it has one.',
  });
}

/** Remembers the nodes that can be seen to hold a new certificate now. */
export async function noteNodes(site: Site, journal: Journal, plan: PkiPlan): Promise<Journal> {
  const succession = successionIn(journal, plan);
  const isRelevant = succession && (await vouchesForClients(site, succession, journal));
  return isRelevant ? { ...journal, nodes: await renewedNodes(site, succession, journal) } : journal;
}
