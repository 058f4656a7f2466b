// Decides what `belay certs check --plan` reports on. Pure.
import type { X509Certificate } from 'node:crypto';
import type { ProbeResult } from '../cluster/tls-probe.ts';
import { invalidCertificate } from '../errors.ts';
import type { ClusterPem } from '../inventory/cluster-pems.ts';
import {
  bundleLocations,
  describeLocation,
  leafLocations,
  signerLocations,
  type KeyPairLocation,
  type PemLocation,
} from '../inventory/locations.ts';
import { managerOf } from '../inventory/managers.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { AuthorityEntry, Pki } from '../schema/schema.ts';
import { hasAuthority, isIssuedBy } from '../x509/certificate.ts';
import { hasSameFirstBlock, parseKey, tryParseCertificates } from '../x509/pem.ts';
import { servingFindings, type CertificateFinding, type CheckTarget } from './report.ts';

/** What was seen of a plan's certificates, on disk and in the cluster. */
export interface PlanObservation {
  readonly snapshot: PlanSnapshot;
  readonly secrets: readonly ClusterPem[];
  /** By `describeLocation`: why a chart's value has not reached a live object. */
  readonly undeployed: ReadonlyMap<string, string>;
  /** By certificate name: what its `servedAt` addresses present. */
  readonly served: ReadonlyMap<string, readonly ProbeResult[]>;
}

/** An authority's key is optional here, so the check can run on machines that must not have it. */
export function planTargets(plan: Pki, seen: PlanObservation): CheckTarget[] {
  const leaves = plan.certificates.flatMap((entry) => {
    const file = plan.authorities.find(({ name }) => name === entry.authority)?.certFile ?? '';
    const versions = tryParseCertificates(seen.snapshot.pemAt({ file }));
    const message = `the authority '${entry.authority}' did not issue it`;
    const untrusted: CertificateFinding = { code: 'untrusted', message };
    const inspect = (leaf: X509Certificate): CertificateFinding[] => [
      ...(versions.some((version) => isIssuedBy(leaf, version)) ? [] : [untrusted]),
      ...servingFindings(leaf, seen.served.get(entry.name) ?? []),
    ];
    return leafLocations(entry).map((pair, index) => {
      const target = targetAt(entry.name, pair, seen);
      return { ...target, name: index === 0 ? entry.name : target.name, inspect };
    });
  });
  return [...plan.authorities.flatMap((entry) => authorityTargets(entry, seen)), ...leaves];
}

function authorityTargets(entry: AuthorityEntry, seen: PlanObservation): CheckTarget[] {
  const { name, certFile, keyFile } = entry;
  const { snapshot } = seen;
  const versions = tryParseCertificates(snapshot.pemAt({ file: certFile }));
  const inspectKey = (): CertificateFinding[] => {
    const pem = snapshot.pemAt({ file: keyFile });
    if (pem === undefined || pem.includes('ENCRYPTED')) return [];
    const { key } = parseKey(pem, keyFile);
    const matches = versions.some((version) => version.checkPrivateKey(key));
    return matches ? [] : [{ code: 'key-mismatch', message: `the key in ${keyFile} does not match` }];
  };
  const clients = snapshot.kubeconfigsOf(entry).flatMap(({ file, users }) =>
    users
      .filter(({ certificate }) => certificate.pem)
      .map(({ name: user, certificate, key }) => ({
        name: `client ${user} in ${file}`,
        managedBy: 'plan (file)',
        pem: () => certificate.pem,
        key: () => key.pem || undefined,
      })),
  );
  const bundles = bundleLocations(entry).map((certificate) => ({
    ...targetAt(name, { certificate }, seen),
    isBundle: true,
    inspect: (): CertificateFinding[] =>
      hasAuthority(tryParseCertificates(snapshot.pemAt(certificate)), ...versions.slice(0, 1))
        ? []
        : [{ code: 'untrusted', message: `the bundle lacks the authority in ${certFile}` }],
  }));
  const own = targetAt(name, { certificate: { file: certFile } }, seen);
  const signers = signerLocations(entry).map((signer) => targetAt(name, signer, seen));
  return [{ ...own, name, isBundle: true, inspect: inspectKey }, ...signers, ...clients, ...bundles];
}

function targetAt(name: string, { certificate, key }: KeyPairLocation, seen: PlanObservation): CheckTarget {
  const { snapshot, secrets, undeployed } = seen;
  const where = describeLocation(certificate);
  const copy = secrets.find(({ pem }) => hasSameFirstBlock(pem, readablePem(snapshot, certificate)));
  const manager = copy && managerOf(copy.object);
  const own = 'file' in certificate ? 'plan (file)' : `plan (Helm release ${certificate.component})`;
  const missing = [where, key && describeLocation(key)].find((value) => value && undeployed.has(value));
  return {
    name: `${name} in ${where}`,
    managedBy: manager?.renews ? manager.name : own,
    pem: () => {
      const pem = snapshot.pemAt(certificate);
      if (pem === undefined)
        throw invalidCertificate(where, `there is nothing in ${where}`, 'Check the plan.');
      return pem;
    },
    key: () => snapshot.pemAt(key),
    findings: missing
      ? [{ code: 'not-deployed', message: `it is in ${missing}, but ${undeployed.get(missing)}` }]
      : [],
  };
}

/** Empty also for a location that cannot be read, since its own row reports that. */
export function readablePem(snapshot: PlanSnapshot, location: PemLocation): string {
  try {
    return snapshot.pemAt(location) ?? '';
  } catch {
    return '';
  }
}
