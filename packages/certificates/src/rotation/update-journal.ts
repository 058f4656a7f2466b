// A rotation's journal, in memory: the stored one, with whatever material it still lacks.
import { BelayError, textAt } from '@belay/core';
import type { Access } from '@belay/kube';
import type { Site } from '../cluster/session.ts';
import { lookAtApiServer } from '../cluster/tls-probe.ts';
import { clientOfAdmin } from '../files/admin-kubeconfig.ts';
import { isSameLeaf } from '../files/kubeconfig-file.ts';
import { describePlace, holdersOf, homesOf, signersOf } from '../inventory/locations.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import { refuseForeign, refuseProviders } from '../preflight/other-managers.ts';
import { refuseReplaced, type Holder } from '../preflight/replaced-authority.ts';
import type { AuthorityEntry, CertificateEntry, PkiPlan } from '../schema/schema.ts';
import { readAuthority } from '../x509/authority-files.ts';
import { isSameAuthority } from '../x509/certificate.ts';
import { certificatesIn, chainIn, soundIn, spell } from '../x509/pem.ts';
import { newId, type Journal } from './journal.ts';
import {
  checkSigners,
  nextAuthority,
  nextClient,
  nextLeaf,
  pairIn,
  type Circumstances,
  type Issuer,
} from './new-certificates.ts';
import type { RotationRequest } from './request.ts';

export interface Desk extends Circumstances {
  readonly plan: PkiPlan;
  readonly folder: string;
}

/** The part that needs no cluster, which may be out of reach until the kubeconfig has the new authority. */
export async function beginJournal(request: RotationRequest, access: Access, desk: Desk): Promise<Journal> {
  const { plan, folder, now } = desk;
  const journal: Journal = {
    format: 1,
    id: newId(now),
    kind: 'leaves',
    leaves: [],
    phase: 'issue',
    hooksRun: [],
    nodes: [],
  };
  const entry = plan.authorities.find(({ name }) => request.kind !== 'leaves' && name === request.authority);
  if (entry === undefined || (request.kind !== 'renew' && request.kind !== 'replace')) return journal;

  const { kind } = request;
  const old = await readAuthority(entry, folder);
  const next = await nextAuthority(entry, old, kind, now);
  const issuer = { name: entry.name, old: old.certificate, next: pairIn(next, entry.name) };
  const client = await clientOfAdmin(access);
  const admin = client && (await nextClient({ ...client, owner: 'the kubeconfig' }, issuer, desk));
  return {
    ...journal,
    kind,
    phase: kind === 'replace' ? 'trust' : 'issue',
    authority: { name: entry.name, old: spell([old.certificate]), next },
    admin: admin && { old: client, next: admin },
  };
}

/** Adds the leaves that it lacks. A certificate added to the plan since sends a replacement back to its start. */
export async function withLeaves(
  journal: Journal,
  wanted: readonly CertificateEntry[],
  site: Site,
  desk: Desk & { holdings: Holdings },
): Promise<Journal> {
  const { plan, holdings } = desk;
  const missing = wanted.filter(({ name }) => !journal.leaves.some((leaf) => leaf.name === name));
  const changing = plan.authorities.filter(({ name }) => name === journal.authority?.name);
  const places = [
    ...missing.flatMap(homesOf).map(({ certificate }) => certificate),
    ...changing.flatMap((entry) => [
      ...holdersOf(entry),
      ...signersOf(entry).map(({ certificate }) => certificate),
    ]),
  ];
  if (places.length > 0) await refuseForeign(site, places, holdings);
  const inUse = places.flatMap((place) =>
    certificatesIn(holdings.at(place) ?? '', describePlace(place)).slice(0, 1),
  );
  const old = journal.authority ? chainIn(journal.authority.old, 'the journal') : [];
  await refuseProviders(
    site,
    [...inUse.filter(({ ca }) => !ca), ...old],
    (await lookAtApiServer(site))?.certificate,
  );
  const used = [...changing.map(({ name }) => name), ...wanted.map(({ authority }) => authority)];
  for (const entry of plan.authorities.filter(({ name }) => used.includes(name))) {
    const { old: first, next } = await issuerOf(entry.name, journal, desk);
    refuseReplaced(entry, [first, next.certificate], holdersNow(entry, holdings));
  }
  for (const entry of changing) checkSigners(entry, await issuerOf(entry.name, journal, desk), holdings);

  const leaves = [...journal.leaves];
  for (const entry of missing)
    leaves.push({
      name: entry.name,
      ...(await nextLeaf(entry, await issuerOf(entry.authority, journal, desk), holdings, desk)),
    });
  const known = journal.clients ?? [];
  const clients = [...known];
  for (const entry of changing) clients.push(...(await missingClients(entry, journal, desk)));
  const restarts = missing.length > 0 ? journal.leaves.length > 0 : clients.length > known.length;
  return {
    ...journal,
    leaves,
    ...(clients.length > 0 && { clients }),
    ...(restarts && { phase: journal.kind === 'replace' ? 'trust' : 'issue', hooksRun: [] }),
  };
}

function holdersNow(entry: AuthorityEntry, holdings: Holdings): Holder[] {
  const places = [...holdersOf(entry), ...signersOf(entry).map(({ certificate }) => certificate)];
  return places.map((place) => ({ name: describePlace(place), certificates: soundIn(holdings.at(place)) }));
}

/** New client certificates for those in the listed kubeconfigs that the old authority issued. */
async function missingClients(
  entry: AuthorityEntry,
  journal: Journal,
  desk: Desk & { holdings: Holdings },
): Promise<NonNullable<Journal['clients']>> {
  const { admin, clients = [] } = journal;
  const issuer = await issuerOf(entry.name, journal, desk);
  const seen = [
    ...clients.flatMap(({ old, next }) => [old, next.certificate]),
    admin?.next.certificate ?? '',
  ];
  const made: NonNullable<Journal['clients']> = [];
  for (const holder of desk.holdings.kubeconfigsOf(entry)) {
    for (const {
      name,
      certificate: { embedded: old },
      key,
    } of holder.users) {
      if (old === undefined || seen.some((other) => isSameLeaf(other, old))) continue;
      seen.push(old);
      const inUse = { certificate: old, key: key.pem || undefined, owner: `${name} in ${holder.file}` };
      const next =
        admin && isSameLeaf(admin.old.certificate, old) ? admin.next : await nextClient(inUse, issuer, desk);
      if (next !== undefined) made.push({ old, next });
    }
  }
  return made;
}

/** A journal holds one cluster's keys. */
export async function withCluster(journal: Journal, site: Site, path: string): Promise<Journal> {
  const [system] = await site.listIfAllowed('Namespace', undefined, {
    fieldSelector: 'metadata.name=kube-system',
  });
  const cluster = textAt(system, 'metadata', 'uid') ?? journal.cluster;
  if (journal.cluster === undefined || journal.cluster === cluster) return { ...journal, cluster };
  throw new BelayError('RotationRefused', 'this rotation was started on another cluster', {
    object: path,
    remedy: 'Choose that cluster with --context or --kubeconfig.',
  });
}

async function issuerOf(name: string, { authority }: Journal, { plan, folder }: Desk): Promise<Issuer> {
  const entry = plan.authorities.find((found) => found.name === name);
  if (entry === undefined) throw new Error('a checked plan has every authority that it names');
  const inFiles = await readAuthority(entry, folder);
  if (authority?.name !== name) return { name, old: inFiles.certificate, next: inFiles };
  const issuer = {
    name,
    old: chainIn(authority.old, 'the journal')[0],
    next: pairIn(authority.next, 'the journal'),
  };
  if ([issuer.old, issuer.next.certificate].some((known) => isSameAuthority(known, inFiles.certificate)))
    return issuer;
  throw new BelayError(
    'RotationRefused',
    'it holds neither the authority that this rotation began with, nor the new one',
    {
      object: entry.certFile,
      remedy: 'Put it back from .belay/backups.',
    },
  );
}
