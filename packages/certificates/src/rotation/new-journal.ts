// Builds a rotation's journal in memory: the stored one, plus whatever certificates and keys it still lacks.
import type { Access } from '@belay/kube';
import type { ClusterSession } from '../cluster/session.ts';
import { refusal } from '../errors.ts';
import { adminClientCertificate } from '../files/admin-kubeconfig.ts';
import type { KubeconfigFile } from '../files/kubeconfig-file.ts';
import { authorityLocations, describeLocation } from '../inventory/locations.ts';
import type { PlanScope, PlanSnapshot } from '../inventory/snapshot.ts';
import { journalCertificate, newRotationId, type ClientRenewal, type Journal } from '../phases/journal.ts';
import { authorityChangeOf } from '../phases/phase.ts';
import { refuseOtherManagers } from '../preflight/other-managers.ts';
import { refuseReplacedAuthority } from '../preflight/replaced-authority.ts';
import type { AuthorityEntry, CertificateEntry, PkiPlan } from '../schema/schema.ts';
import { readAuthority } from '../x509/authority-files.ts';
import { hasAuthority } from '../x509/certificate.ts';
import { isSameLeaf, toPem } from '../x509/pem.ts';
import {
  checkSigners,
  nextAuthority,
  nextClient,
  nextLeaf,
  parseKeyPair,
  type Issuer,
  type IssuingOptions,
} from './new-certificates.ts';
import { named, type RotationRequest } from './request.ts';

export interface IssuingContext extends IssuingOptions {
  readonly plan: PkiPlan;
  readonly folder: string;
}

/** The part that needs no cluster, which may be unreachable until the kubeconfig has the new authority. */
export async function beginJournal(
  request: RotationRequest,
  access: Access,
  context: IssuingContext,
): Promise<Journal> {
  const { plan, folder, now } = context;
  const progress = { phase: 'issue', leaves: [], hooksRun: [], nodes: [] } satisfies Partial<Journal>;
  const journal: Journal = { format: 1, id: newRotationId(now), kind: 'leaves', ...progress };
  if (request.kind !== 'renew' && request.kind !== 'replace') return journal;

  const { kind, authority: name } = request;
  const entry = named('authority', name, plan.authorities);
  const old = await readAuthority(entry, folder);
  const next = await nextAuthority(entry, old, kind, now);
  const issuer = { name, old: old.certificate, next: parseKeyPair(next, name) };
  const client = await adminClientCertificate(access);
  const admin = client && (await nextClient({ ...client, owner: 'the kubeconfig' }, issuer, context));
  return {
    ...journal,
    kind,
    phase: kind === 'replace' ? 'trust' : 'issue',
    authority: { name, old: toPem([old.certificate]), next },
    admin: admin && { old: client, next: admin },
  };
}

/** Records the cluster's identity, and refuses a journal that was begun on another. `path` is the journal's. */
export async function withCluster(journal: Journal, session: ClusterSession, path: string): Promise<Journal> {
  const fieldSelector = 'metadata.name=kube-system';
  const [system] = await session.listIfAllowed('Namespace', undefined, { fieldSelector });
  const cluster = system?.metadata.uid ?? journal.cluster;
  if (journal.cluster === undefined || journal.cluster === cluster) return { ...journal, cluster };
  const remedy = 'Choose that cluster with --context or --kubeconfig.';
  throw refusal(path, 'this rotation was started on another cluster', remedy);
}

/** Issues the leaves that the journal lacks. A certificate added to the plan midway restarts the phases. */
export async function withLeaves(
  journal: Journal,
  wanted: readonly CertificateEntry[],
  snapshot: PlanSnapshot,
  context: IssuingContext & PlanScope,
): Promise<Journal> {
  const missing = wanted.filter(({ name }) => !journal.leaves.some((leaf) => leaf.name === name));
  const change = authorityChangeOf(journal, context.plan);
  await refuseOtherManagers(context.session, missing, change, snapshot);
  const issuers = new Map<string, Issuer>();
  for (const entry of context.plan.authorities) {
    if (entry !== change?.entry && !wanted.some(({ authority }) => authority === entry.name)) continue;
    const issuer = await issuerOf(entry, journal, context.folder);
    const versions = [issuer.old, issuer.next.certificate];
    for (const { certificate: location } of authorityLocations(entry))
      refuseReplacedAuthority(entry, versions, snapshot.pemAt(location), describeLocation(location));
    issuers.set(entry.name, issuer);
  }
  const changing = change && issuers.get(change.entry.name);
  if (changing) checkSigners(change.entry, changing, snapshot);

  const leaves = [...journal.leaves];
  for (const entry of missing) {
    const issuer = issuers.get(entry.authority);
    if (issuer === undefined) throw new Error('a checked plan has every authority that it names');
    leaves.push({ name: entry.name, ...(await nextLeaf(entry, issuer, snapshot, context)) });
  }
  const added = changing
    ? await missingClients(snapshot.kubeconfigsOf(change.entry), changing, journal, context)
    : [];
  const clients = [...(journal.clients ?? []), ...added];
  const startsOver = missing.length > 0 ? journal.leaves.length > 0 : added.length > 0;
  return {
    ...journal,
    leaves,
    ...(clients.length > 0 && { clients }),
    ...(startsOver && { phase: journal.kind === 'replace' ? 'trust' : 'issue', hooksRun: [] }),
  };
}

/** Reissues the client certificates that the old authority issued in the kubeconfigs under `trustedBy`. */
async function missingClients(
  kubeconfigs: readonly KubeconfigFile[],
  issuer: Issuer,
  { admin, clients = [] }: Journal,
  context: IssuingContext,
): Promise<ClientRenewal[]> {
  const seen = [...clients.flatMap(({ old, next }) => [old, next.certificate]), admin?.next.certificate];
  const renewals: ClientRenewal[] = [];
  for (const { file, users } of kubeconfigs) {
    for (const { name, certificate, key } of users) {
      const old = certificate.embedded;
      if (old === undefined || seen.some((other) => isSameLeaf(other, old))) continue;
      seen.push(old);
      const inUse = { certificate: old, key: key.pem || undefined, owner: `${name} in ${file}` };
      const isAdmin = admin && isSameLeaf(admin.old.certificate, old);
      const next = isAdmin ? admin.next : await nextClient(inUse, issuer, context);
      if (next !== undefined) renewals.push({ old, next });
    }
  }
  return renewals;
}

/** The authority that is changing comes from the journal, and any other from its files. */
async function issuerOf(entry: AuthorityEntry, { authority }: Journal, folder: string): Promise<Issuer> {
  const { name } = entry;
  const inFiles = await readAuthority(entry, folder);
  if (authority?.name !== name) return { name, old: inFiles.certificate, next: inFiles };
  const [old, next] = [journalCertificate(authority.old), parseKeyPair(authority.next, 'the journal')];
  if (hasAuthority([inFiles.certificate], old, next.certificate)) return { name, old, next };
  const reason = 'it holds neither the authority that this rotation began with, nor the new one';
  throw refusal(entry.certFile, reason, 'Put it back from .belay/backups.');
}
