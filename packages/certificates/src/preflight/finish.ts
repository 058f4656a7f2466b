import { refusal } from '../errors.ts';
import { tlsSecrets } from '../inventory/cluster-pems.ts';
import type { PlanScope, PlanSnapshot } from '../inventory/snapshot.ts';
import type { Journal } from '../phases/journal.ts';
import { authorityChangeOf } from '../phases/phase.ts';
import { describePems } from '../verify/bundles.ts';
import { findRenewedNodes } from '../verify/nodes.ts';
import { leafIssuedBy } from '../x509/pem.ts';

/** Refuses to drop the old authority while anything known may still depend on it. */
export async function checkFinish(
  { session, plan }: PlanScope,
  journal: Journal,
  snapshot: PlanSnapshot,
  ignoreNodes = false,
): Promise<void> {
  const change = authorityChangeOf(journal, plan);
  const command = `belay certs rotate --ca ${journal.authority?.name}`;
  if (change === undefined || journal.phase !== 'finish') {
    const reason = 'the plan has a certificate that is still of the old authority';
    throw refusal(undefined, reason, `Switch it first: ${command}`);
  }
  for (const { file, users } of snapshot.kubeconfigsOf(change.entry)) {
    const user = users.find(({ certificate }) => leafIssuedBy(certificate.pem, change.old));
    if (user === undefined) continue;
    throw refusal(
      file,
      `the user '${user.name}' still has a client certificate of the old authority, and would be locked out`,
      `Renew ${user.certificate.file ?? 'it'}, or list it under 'certificates' and run: ${command}`,
    );
  }
  const unlisted = (await tlsSecrets(session)).filter(
    ({ pem }) => leafIssuedBy(pem, change.old)?.ca === false,
  );
  if (unlisted.length > 0)
    session.warn(
      `the old authority issued the certificate in ${describePems(unlisted)}, which will no longer be trusted`,
    );

  const renewed = await findRenewedNodes(session, change, journal);
  if (renewed === undefined) return;
  const nodes = (await session.list('Node')).map(({ metadata }) => metadata.name ?? '');
  const atRisk = nodes.filter((name) => !renewed.includes(name));
  if (atRisk.length === 0) return;
  const reason = `these nodes are not shown to hold a certificate of the new authority, and would be locked out: ${atRisk.join(', ')}`;
  if (ignoreNodes) return session.warn(reason);
  throw refusal(
    `authority ${change.entry.name}`,
    reason,
    'Have each kubelet request a new client certificate, or add --ignore-nodes if you know that it has one.',
  );
}
