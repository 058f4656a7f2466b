// Decides what one phase of a rotation puts where. Pure, and the same however much of the phase is done already.
import type { X509Certificate } from 'node:crypto';
import type { KubeconfigFile } from '../files/kubeconfig-file.ts';
import {
  bundleLocations,
  describeLocation,
  filesAmong,
  isSameLocation,
  leafLocations,
  signerLocations,
  type KeyPairLocation,
  type PemLocation,
} from '../inventory/locations.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { AuthorityEntry, Pki } from '../schema/schema.ts';
import { editBundleText, type BundleEdit } from '../x509/bundle.ts';
import { isSameAuthority } from '../x509/certificate.ts';
import { isSameLeaf, parseCertificates, toPem, type PemPair } from '../x509/pem.ts';
import { journalCertificate, type ClientRenewal, type Journal, type PhaseName } from './journal.ts';
import { signingKeyChangeOf, signingKeyTexts, type SigningKeyChange } from './signing-key.ts';

/** A verifier gets an authority's certificate, and a presenter gets a leaf. */
export type PemRole = 'verifier' | 'presenter';

export interface PemDelivery {
  readonly location: PemLocation;
  readonly pem: string;
  readonly role: PemRole;
}

export interface ServedCertificate {
  readonly name: string;
  readonly address: string;
  readonly certificate: X509Certificate;
}

/** An authority that is being renewed or replaced. */
export interface AuthorityChange {
  readonly entry: AuthorityEntry;
  readonly old: X509Certificate;
  readonly next: X509Certificate;
  /** The private key of `next`, in PEM. */
  readonly key: string;
}

export interface RotationPhase {
  readonly name: PhaseName;
  /** Undefined when the rotation is of leaves only. */
  readonly change: AuthorityChange | undefined;
  readonly signingKey: SigningKeyChange | undefined;
  /** The edit to every bundle that trusts the authority. */
  readonly trust: BundleEdit | undefined;
  /** The new client certificate for the admin's kubeconfig. */
  readonly admin: PemPair | undefined;
  readonly deliveries: readonly PemDelivery[];
  /** The kubeconfigs under `trustedBy` to edit, and the client certificates to replace in them. */
  readonly kubeconfigs: readonly KubeconfigFile[];
  readonly clients: readonly ClientRenewal[];
  readonly hooks: readonly PhaseName[];
  /** The workloads that the plan lists under `restart`. */
  readonly restarts: readonly { readonly workload: string; readonly role: PemRole }[];
  readonly served: readonly ServedCertificate[];
}

export function authorityChangeOf({ authority }: Journal, plan: Pki): AuthorityChange | undefined {
  const entry = plan.authorities.find(({ name }) => name === authority?.name);
  if (authority === undefined || entry === undefined) return undefined;
  const { old, next } = authority;
  return { entry, old: journalCertificate(old), next: journalCertificate(next.certificate), key: next.key };
}

export function phaseOf(name: PhaseName, journal: Journal, plan: Pki, snapshot: PlanSnapshot): RotationPhase {
  const change = authorityChangeOf(journal, plan);
  const trust = change && trustEdit(name, journal.kind, change);
  const signingKey = signingKeyChangeOf(journal);
  const isIssue = name === 'issue';
  const leaves = journal.leaves.flatMap((pair) => {
    const entry = plan.certificates.find((found) => found.name === pair.name);
    return entry ? { entry, pair } : [];
  });
  const issued = isIssue ? leaves : [];
  const listed = (role: PemRole, workloads: readonly string[] = []): RotationPhase['restarts'] =>
    workloads.map((workload) => ({ workload, role }));
  const deliveries: PemDelivery[] = [
    ...(signingKey ? signingKeyTexts(name, signingKey, plan, snapshot) : []).map(
      ({ location, pem, verifies }): PemDelivery => ({
        location,
        pem,
        role: verifies ? 'verifier' : 'presenter',
      }),
    ),
    ...firstBundles(journal, plan, snapshot),
    ...(change && trust ? bundleDeliveries(change, trust, snapshot) : []),
    ...(change && isIssue ? signerDeliveries(change, snapshot) : []),
    ...issued.flatMap(({ entry, pair }) =>
      leafLocations(entry).flatMap((location) => pairDeliveries(location, pair, 'presenter')),
    ),
  ];
  const hooks: PhaseName[] = journal.kind === 'renew' ? ['trust', 'issue'] : [name];
  const clients = (isIssue && journal.clients) || [];
  const isRenewed = (pem: string | undefined): boolean =>
    clients.some(({ old, next }) => isSameLeaf(old, pem) || isSameLeaf(next.certificate, pem));
  return {
    name,
    change,
    signingKey,
    trust,
    admin: isIssue ? journal.admin?.next : undefined,
    // Where a location has two deliveries, the later one wins.
    deliveries: [...new Map(deliveries.map((one) => [describeLocation(one.location), one])).values()],
    kubeconfigs: (change ? snapshot.kubeconfigsOf(change.entry) : snapshot.kubeconfigs).filter(
      ({ users }) => trust || users.some(({ certificate }) => isRenewed(certificate.embedded)),
    ),
    clients,
    hooks: hooks.filter((hook) => plan.hooks[hook]),
    restarts: [
      ...listed('verifier', trust && change?.entry.restart),
      ...issued.flatMap(({ entry }) => listed('presenter', entry.restart)),
    ],
    served: (name === 'trust' ? [] : leaves).flatMap(({ entry, pair }) => {
      const certificate = journalCertificate(pair.certificate);
      return (entry.servedAt ?? []).map((address) => ({ name: entry.name, address, certificate }));
    }),
  };
}

/** The locations that a phase writes to. With `role`, only those that get that kind of PEM. */
export function locationsOf({ deliveries }: RotationPhase, role?: PemRole): PemLocation[] {
  return deliveries.filter((one) => role === undefined || one.role === role).map(({ location }) => location);
}

/** Every file that a phase writes, from the plan. */
export function filesOf(phase: RotationPhase): string[] {
  return [...filesAmong(locationsOf(phase)), ...phase.kubeconfigs.map(({ file }) => file)];
}

/** A bundle that was empty gets every authority that lists it. */
function firstBundles({ filled = [] }: Journal, { authorities }: Pki, snapshot: PlanSnapshot): PemDelivery[] {
  return authorities
    .flatMap(bundleLocations)
    .filter((location) => filled.includes(describeLocation(location)))
    .map((location) => {
      const held = authorities
        .filter((entry) => bundleLocations(entry).some((bundle) => isSameLocation(bundle, location)))
        .flatMap(({ certFile }) => parseCertificates(snapshot.pemAt({ file: certFile }) ?? '', certFile));
      return { location, pem: toPem(held), role: 'verifier' };
    });
}

function trustEdit(
  name: PhaseName,
  kind: Journal['kind'],
  { old, next }: AuthorityChange,
): BundleEdit | undefined {
  if (kind === 'renew' || name === 'finish') return { add: [next], drop: old };
  // A bundle with only the new authority has finished, and a stale journal must not put the old one back.
  return name === 'trust' ? { add: [old, next], unless: next } : undefined;
}

function bundleDeliveries(
  { entry }: AuthorityChange,
  edit: BundleEdit,
  snapshot: PlanSnapshot,
): PemDelivery[] {
  return [{ file: entry.certFile }, ...bundleLocations(entry)]
    .filter((location) => !('file' in location && snapshot.kubeconfig(location.file)))
    .map((location) => ({
      location,
      pem: editBundleText(snapshot.pemAt(location) ?? '', edit, describeLocation(location)),
      role: 'verifier',
    }));
}

/** The authority's own files are switched like a signer, but keep the old certificate, last, until `finish`. */
function signerDeliveries({ entry, old, next, key }: AuthorityChange, snapshot: PlanSnapshot): PemDelivery[] {
  const isRenewal = isSameAuthority(old, next);
  const signers = signerLocations(entry).flatMap((signer) =>
    pairDeliveries(signer, { certificate: toPem([next]), key }, 'verifier').filter(
      ({ location }) =>
        !bundleLocations(entry).some((bundle) => isSameLocation(bundle, location)) &&
        // A renewal keeps the key.
        (!isRenewal || isSameLocation(location, signer.certificate)),
    ),
  );
  if (isRenewal) return signers;
  const own = { certificate: { file: entry.certFile }, key: { file: entry.keyFile } };
  const held = parseCertificates(snapshot.pemAt(own.certificate) ?? '', entry.certFile);
  const certificate = toPem([next, ...held.filter((found) => !isSameAuthority(found, next))]);
  return [...pairDeliveries(own, { certificate, key }, 'verifier'), ...signers];
}

function pairDeliveries(to: KeyPairLocation, { certificate, key }: PemPair, role: PemRole): PemDelivery[] {
  if (isSameLocation(to.certificate, to.key))
    return [{ location: to.certificate, pem: certificate + key, role }];
  return [
    { location: to.certificate, pem: certificate, role },
    ...(to.key ? [{ location: to.key, pem: key, role }] : []),
  ];
}
