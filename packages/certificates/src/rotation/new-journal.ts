// Builds a rotation's journal in memory: the stored one, plus whatever certificates and keys it still lacks.
import type { Access } from '@belay/kube';
import type { ClusterSession } from '../cluster/session.ts';
import { refusal } from '../errors.ts';
import { adminClientCertificate } from '../files/admin-kubeconfig.ts';
import { authorityLocations, describeLocation, leafLocations } from '../inventory/locations.ts';
import type { PlanScope, PlanSnapshot } from '../inventory/snapshot.ts';
import { journalCertificate, newRotationId, type ClientRenewal, type Journal } from '../phases/journal.ts';
import { refuseManagedControlPlane, refuseOtherManagers } from '../preflight/other-managers.ts';
import { refuseReplacedAuthority } from '../preflight/replaced-authority.ts';
import type { AuthorityEntry, CertificateEntry, Pki, PkiPlan } from '../schema/schema.ts';
import { readAuthority } from '../x509/authority-files.ts';
import { hasAuthority } from '../x509/certificate.ts';
import { isSameLeaf, parseCertificates, toPem, tryParseCertificates } from '../x509/pem.ts';
import {
  checkSigners,
  nextAuthority,
  nextClient,
  nextLeaf,
  parseKeyPair,
  type Issuer,
  type IssuingOptions,
} from './new-certificates.ts';
import type { RotationRequest } from './request.ts';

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
  const id = newRotationId(now);
  const journal: Journal = {
    format: 1,
    id,
    kind: 'leaves',
    leaves: [],
    phase: 'issue',
    hooksRun: [],
    nodes: [],
  };
  if (request.kind !== 'renew' && request.kind !== 'replace') return journal;

  const { kind, authority: name } = request;
  const entry = authorityNamed(name, plan);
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
  const changing = context.plan.authorities.find(({ name }) => name === journal.authority?.name);
  const pairs = [...missing.flatMap(leafLocations), ...(changing ? authorityLocations(changing) : [])];
  const locations = pairs.map(({ certificate }) => certificate);
  if (locations.length > 0) await refuseOtherManagers(context.session, locations, snapshot);
  const inUse = locations.flatMap((location) =>
    parseCertificates(snapshot.pemAt(location) ?? '', describeLocation(location)).slice(0, 1),
  );
  const old = journal.authority ? [journalCertificate(journal.authority.old)] : [];
  await refuseManagedControlPlane(context.session, [...inUse.filter(({ ca }) => !ca), ...old]);
  for (const entry of context.plan.authorities) {
    if (entry !== changing && !wanted.some(({ authority }) => authority === entry.name)) continue;
    const issuer = await issuerOf(entry.name, journal, context);
    for (const { certificate: location } of authorityLocations(entry)) {
      const bundle = tryParseCertificates(snapshot.pemAt(location));
      refuseReplacedAuthority(
        entry,
        [issuer.old, issuer.next.certificate],
        bundle,
        describeLocation(location),
      );
    }
  }
  if (changing) checkSigners(changing, await issuerOf(changing.name, journal, context), snapshot);

  const leaves = [...journal.leaves];
  for (const entry of missing) {
    const issuer = await issuerOf(entry.authority, journal, context);
    leaves.push({ name: entry.name, ...(await nextLeaf(entry, issuer, snapshot, context)) });
  }
  const added = changing ? await missingClients(changing, journal, snapshot, context) : [];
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
  entry: AuthorityEntry,
  journal: Journal,
  snapshot: PlanSnapshot,
  context: IssuingContext,
): Promise<ClientRenewal[]> {
  const { admin, clients = [] } = journal;
  const issuer = await issuerOf(entry.name, journal, context);
  const seen = [...clients.flatMap(({ old, next }) => [old, next.certificate]), admin?.next.certificate];
  const renewals: ClientRenewal[] = [];
  for (const { file, users } of snapshot.kubeconfigsOf(entry)) {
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
async function issuerOf(
  name: string,
  { authority }: Journal,
  { plan, folder }: IssuingContext,
): Promise<Issuer> {
  const entry = authorityNamed(name, plan);
  const inFiles = await readAuthority(entry, folder);
  if (authority?.name !== name) return { name, old: inFiles.certificate, next: inFiles };
  const [old, next] = [journalCertificate(authority.old), parseKeyPair(authority.next, 'the journal')];
  if (hasAuthority([inFiles.certificate], old, next.certificate)) return { name, old, next };
  const reason = 'it holds neither the authority that this rotation began with, nor the new one';
  throw refusal(entry.certFile, reason, 'Put it back from .belay/backups.');
}

function authorityNamed(name: string, plan: Pki): AuthorityEntry {
  const entry = plan.authorities.find((found) => found.name === name);
  if (entry === undefined) throw new Error('a checked plan has every authority that it names');
  return entry;
}
