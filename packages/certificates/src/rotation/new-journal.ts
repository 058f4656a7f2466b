// Builds a rotation's journal in memory: the stored one, plus whatever certificates and keys it still lacks.
import { BelayError } from '@belay/core';
import type { Access } from '@belay/kube';
import type { ClusterSession } from '../cluster/session.ts';
import { refusal } from '../errors.ts';
import { adminClientCertificate } from '../files/admin-kubeconfig.ts';
import {
  authorityLocations,
  bundleLocations,
  describeLocation,
  signingKeyLocations,
} from '../inventory/locations.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import { journalCertificate, newRotationId, type Journal } from '../phases/journal.ts';
import { authorityChangeOf } from '../phases/phase.ts';
import { refuseReplacedAuthority } from '../preflight/replaced-authority.ts';
import type { AuthorityEntry, CertificateEntry, PkiPlan } from '../schema/schema.ts';
import { hasKeyFile, readAuthority } from '../x509/authority-files.ts';
import { hasAuthority } from '../x509/certificate.ts';
import { newKey } from '../x509/issue.ts';
import { keyToPem, parseKey, toPem } from '../x509/pem.ts';
import {
  checkSigners,
  nextAuthority,
  nextClient,
  nextLeaf,
  parseKeyPair,
  type Issuer,
  type IssuingContext,
} from './new-certificates.ts';
import { missingClients, nextAdmin, renewableClients } from './new-clients.ts';
import { expectCertificates, named, type RotationRequest } from './request.ts';

/** The part that needs no cluster, which may be unreachable until the kubeconfig has the new authority. */
export async function beginJournal(
  request: RotationRequest,
  access: Access,
  context: IssuingContext,
): Promise<Journal> {
  const { plan, folder, now } = context;
  const progress = { phase: 'issue', leaves: [], hooksRun: [], nodes: [] } satisfies Partial<Journal>;
  const journal: Journal = { format: 2, id: newRotationId(now), kind: 'leaves', ...progress };
  if (request.kind === 'leaves') return { ...journal, admin: await nextAdmin(access, request.only, context) };
  if (request.kind === 'serviceAccountKey') return { ...journal, kind: request.kind, phase: 'trust' };
  if (request.kind === 'finish') return journal;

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
  { wanted, only }: { wanted: readonly CertificateEntry[]; only: readonly string[] | undefined },
  snapshot: PlanSnapshot,
  context: IssuingContext,
): Promise<Journal> {
  const missing = wanted.filter(({ name }) => !journal.leaves.some((leaf) => leaf.name === name));
  const change = authorityChangeOf(journal, context.plan);
  const chosen = change ? [] : snapshot.kubeconfigs.filter(({ file }) => only?.includes(file) ?? true);
  const embedded = await renewableClients(chosen, context);
  const all = [
    ...wanted,
    ...embedded.map(({ file, authority }) => ({ name: file, authority: authority.name })),
  ];
  const idle = only?.find((name) => !all.some((leaf) => leaf.name === name));
  if (idle !== undefined)
    throw refusal(idle, 'it has no embedded client certificate to renew', 'Leave it out of --only.');
  if (change === undefined) {
    expectCertificates(all);
    expectKeyFiles(all, context);
  }
  const issuers = new Map<string, Issuer>();
  for (const entry of context.plan.authorities) {
    if (entry !== change?.entry && !all.some(({ authority }) => authority === entry.name)) continue;
    const issuer = await issuerOf(entry, journal, context.folder);
    const versions = [issuer.old, issuer.next.certificate];
    for (const { certificate: location } of authorityLocations(entry))
      refuseReplacedAuthority(entry, versions, snapshot.pemAt(location), describeLocation(location));
    issuers.set(entry.name, issuer);
  }
  const changing = change && issuers.get(change.entry.name);
  if (changing) checkSigners(change.entry, changing, snapshot);

  const issuerNamed = (name: string): Issuer => {
    const issuer = issuers.get(name);
    if (issuer === undefined) throw new Error('a checked plan has every authority that it names');
    return issuer;
  };
  const leaves = [...journal.leaves];
  for (const entry of missing)
    leaves.push({
      name: entry.name,
      ...(await nextLeaf(entry, issuerNamed(entry.authority), snapshot, context)),
    });
  const candidates = changing
    ? snapshot
        .kubeconfigsOf(change.entry)
        .flatMap(({ file, users }) => users.map((user) => ({ file, user, issuer: changing })))
    : embedded.map((client) => ({ ...client, issuer: issuerNamed(client.authority.name) }));
  const added = await missingClients(candidates, journal, context);
  const filled = [
    ...(journal.filled ?? []),
    ...(change ? [] : emptyBundles(missing, context.plan, snapshot)),
  ];
  const clients = [...(journal.clients ?? []), ...added];
  const startsOver = missing.length > 0 ? journal.leaves.length > 0 : added.length > 0;
  return {
    ...journal,
    leaves,
    ...(clients.length > 0 && { clients }),
    ...(filled.length > 0 && { filled }),
    ...(startsOver && { phase: journal.kind === 'replace' ? 'trust' : 'issue', hooksRun: [] }),
  };
}

/** Refuses to renew only some of what was asked for, as where an authority is external. */
function expectKeyFiles(
  leaves: readonly { name: string; authority: string }[],
  { plan, folder }: IssuingContext,
): void {
  const keyless = plan.authorities.filter((entry) => !hasKeyFile(entry, folder));
  const isBlocked = (leaf: { authority: string }): boolean =>
    keyless.some(({ name }) => name === leaf.authority);
  const blocked = leaves.filter(isBlocked);
  if (blocked.length === 0) return;
  const files = keyless
    .filter(({ name }) => blocked.some(({ authority }) => authority === name))
    .map(({ keyFile }) => keyFile);
  const others = leaves.filter((leaf) => !isBlocked(leaf)).map(({ name }) => `--only ${name}`);
  throw refusal(
    files.join(', '),
    `there is no such file, and without their authority's key these cannot be renewed: ${blocked.map(({ name }) => name).join(', ')}`,
    `Put the key there${others.length > 0 ? `, or have that authority renew them and rotate the others: ${others.join(' ')}` : ', or have that authority renew them.'}`,
  );
}

/** A chart that is given no bundle makes up its own, which would not vouch for the new leaves. */
function emptyBundles(wanted: readonly CertificateEntry[], plan: PkiPlan, snapshot: PlanSnapshot): string[] {
  return plan.authorities
    .filter(({ name }) => wanted.some(({ authority }) => authority === name))
    .flatMap(bundleLocations)
    .filter((location) => 'component' in location && !snapshot.pemAt(location))
    .map(describeLocation);
}

/** Makes the new service-account key, of the same kind as the first signer's. */
export async function withSigningKey(
  journal: Journal,
  plan: PkiPlan,
  snapshot: PlanSnapshot,
): Promise<Journal> {
  const [signer] = signingKeyLocations(plan, 'signers');
  if (signer === undefined) {
    const remedy = 'Add that section, or have belay certs init write it.';
    throw new BelayError('Usage', "the plan has no 'serviceAccountKey'", { remedy });
  }
  if (journal.signingKey !== undefined) return journal;
  const old = parseKey(snapshot.pemAt(signer) ?? '', describeLocation(signer));
  return { ...journal, signingKey: { old: keyToPem(old), next: keyToPem(await newKey(old.key, old.form)) } };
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
