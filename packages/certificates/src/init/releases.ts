// Finds the certificates of a plan's releases, in the cluster.
import type { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { BelayError, readTextFile } from '@belay/core';
import { ignoreCode, readHistory, renderUpgrade } from '@belay/helm-recovery';
import type { PlanComponent } from '@belay/plan-components';
import { serviceSpec } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { probe, probeApiServer } from '../cluster/tls-probe.ts';
import { adminAuthorities } from '../files/admin-kubeconfig.ts';
import { prepareComponents, type ComponentOptions } from '../inventory/components.ts';
import { installedRelease, type InstalledRelease } from '../inventory/installed-release.ts';
import type { PlanScope } from '../inventory/snapshot.ts';
import { keyFileFor } from '../phases/journal.ts';
import { withOverrides } from '../phases/overrides.ts';
import type { CertificateEntry, PlaceEntry } from '../schema/schema.ts';
import { readAuthority } from '../x509/authority-files.ts';
import { isSameCertificate } from '../x509/certificate.ts';
import { newAuthority } from '../x509/issue.ts';
import { keyToPem, toPem } from '../x509/pem.ts';
import { periodFor } from '../x509/validity.ts';
import { Names, type Discovery, type PemFile, type Unplaced } from './discovery.ts';
import { findGenerated, markersFor, replacementsFor, type Replacements } from './generated.ts';
import { matchValues } from './match.ts';
import { readPemFiles } from './pem-files.ts';
import { findPemValues } from './pem-values.ts';

export interface ReleaseSearch extends ComponentOptions {
  /** Folders with authorities and their keys, for those that the values lack. */
  readonly authorities?: readonly string[] | undefined;
  /** The name of an authority to make, for the certificates that charts have generated. */
  readonly newAuthority?: string | undefined;
}

export async function discoverReleases(scope: PlanScope, options: ReleaseSearch): Promise<Discovery> {
  const { session, plan } = scope;
  const { newAuthority: name } = options;
  const files = await knownFiles(scope, options.authorities ?? []);
  const unplaced: Unplaced[] = [];
  const releases = new Map<PlanComponent, InstalledRelease>();
  for (const component of plan.components) {
    const release = await readRelease(session, component);
    if (release) releases.set(component, release);
    else unplaced.push({ where: `component ${component.id}`, reason: 'it is not installed' });
  }
  const scans = [...releases].map(([{ id }, release]) => findPemValues(id, release));
  const { leaves, ...matched } = matchValues({
    values: scans.flatMap(({ found }) => found),
    files,
    trusted: adminAuthorities(session.cluster.access),
    reserved: name ? [name] : [],
  });
  unplaced.push(...scans.flatMap((scan) => scan.unplaced), ...matched.unplaced);
  const certificates: CertificateEntry[] = [];
  for (const entry of matched.certificates) {
    const servedAt = await addressesOf(session, leaves.get(entry.name));
    certificates.push({ ...entry, ...(servedAt.length > 0 && { servedAt }) });
  }

  const [names, trustedBy] = [new Names([...leaves.keys()]), [] as PlaceEntry[]];
  for (const [component, release] of releases) {
    const fields = findGenerated(release);
    const found =
      name && fields.length > 0 ? await findReplacements(session, component, release, options) : undefined;
    trustedBy.push(...(found?.bundles ?? []));
    for (const leaf of found?.leaves ?? [])
      certificates.push({ name: names.take(component.name), authority: name ?? '', ...leaf });
    const remedy = name
      ? `no empty value of the chart takes its place. Add an entry with 'names' and the authority ${name}`
      : 'no value gives it. To issue your own, add --new-authority NAME';
    for (const object of found ? [] : new Set(fields.map((field) => field.object)))
      unplaced.push({
        where: `${object.replace(' /', ' ')} of ${component.id}`,
        reason: `it holds a certificate or key, but ${remedy}`,
      });
  }
  if (name === undefined) return { ...matched, certificates, unplaced };
  const entry = {
    name,
    certFile: `pki/${name}.crt`,
    keyFile: keyFileFor(name),
    ...(trustedBy.length > 0 && { trustedBy }),
  };
  const isMade = existsSync(resolve(scope.folder, entry.keyFile));
  if (isMade) await readAuthority(entry, scope.folder);
  const made = isMade ? [] : await authorityFiles(entry);
  return {
    ...matched,
    authorities: [...matched.authorities, entry],
    certificates,
    files: [...matched.files, ...made],
    unplaced,
  };
}

/** Undefined if it is not installed. Rejects if it is, but cannot be read. */
async function readRelease(
  session: ClusterSession,
  component: PlanComponent,
): Promise<InstalledRelease | undefined> {
  const { id, name, namespace = session.cluster.namespace } = component;
  const history = await session.request((calls) => readHistory(session.cluster, { name, namespace }, calls));
  const release = installedRelease(history);
  if (release !== undefined || history.revisions.every(({ body }) => body)) return release;
  const remedy = `See what is wrong with it: belay releases -n ${namespace}`;
  throw new BelayError('NoSuchRelease', 'its record cannot be read', { object: `component ${id}`, remedy });
}

/** The files of the authorities that the plan has so far come first, so that writing it again keeps them. */
async function knownFiles({ plan, folder }: PlanScope, roots: readonly string[]): Promise<PemFile[]> {
  const files: PemFile[] = [];
  for (const file of plan.authorities.flatMap(({ certFile, keyFile }) => [certFile, keyFile]))
    if (existsSync(resolve(folder, file)))
      files.push({ file, pem: await readTextFile(resolve(folder, file)) });
  for (const root of roots) files.push(...(await readPemFiles(root, folder)));
  return files;
}

/** Where the leaf is served now: by the API server, or by every pod of a Service that it names. */
async function addressesOf(session: ClusterSession, leaf: X509Certificate | undefined): Promise<string[]> {
  const isLeaf = (served: X509Certificate | undefined): boolean =>
    Boolean(served && leaf && isSameCertificate(served, leaf));
  const { hostname, port: serverPort } = new URL(session.cluster.access.endpoint.server);
  if (isLeaf((await probeApiServer(session))?.certificate)) return [`${hostname}:${serverPort || 443}`];
  const addresses: string[] = [];
  for (const [, service = '', namespace = ''] of leaf?.subjectAltName?.matchAll(
    /DNS:([a-z\d-]+)\.([a-z\d-]+)\.svc(?=,|$)/g,
  ) ?? []) {
    for (const { port } of serviceSpec(await session.find('Service', namespace, service)).ports ?? []) {
      const results = await probe(session, { namespace, service, port: String(port) });
      if (results.every(({ certificate }) => isLeaf(certificate)))
        addresses.push(`service/${namespace}/${service}:${port}`);
    }
  }
  return addresses;
}

async function findReplacements(
  session: ClusterSession,
  component: PlanComponent,
  release: InstalledRelease,
  options: ComponentOptions,
): Promise<Replacements | undefined> {
  const markers = markersFor(release);
  const [prepared] = markers.size > 0 ? await prepareComponents(session.cluster, [component], options) : [];
  const upgrade = await prepared?.asWritten.withValues(withOverrides(release.values, markers));
  // A chart that parses its certificates rejects the markers.
  const marked =
    upgrade &&
    (await session.request((calls) => renderUpgrade(upgrade, calls)).catch(ignoreCode('InvalidValues')));
  return (
    marked &&
    replacementsFor(component.id, findGenerated(release), markers, [...marked.objects, ...marked.hooks])
  );
}

async function authorityFiles({
  name,
  certFile,
  keyFile,
}: Record<'name' | 'certFile' | 'keyFile', string>): Promise<PemFile[]> {
  const { certificate, privateKey } = await newAuthority(name, periodFor('3650d', 0, Date.now()));
  return [
    { file: keyFile, pem: keyToPem(privateKey) },
    { file: certFile, pem: toPem([certificate]) },
  ];
}
