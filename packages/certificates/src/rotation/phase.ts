// What one phase of a rotation puts where. Pure, and the same however much of it is done already.
import type { X509Certificate } from 'node:crypto';
import { isSameLeaf, type KubeconfigHolder } from '../files/kubeconfig-file.ts';
import {
  describePlace,
  holdersOf,
  homesOf,
  isSamePlace,
  signersOf,
  type Home,
  type Place,
} from '../inventory/locations.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import type { AuthorityEntry, PkiPlan } from '../schema/schema.ts';
import { editedBundle } from '../x509/bundle.ts';
import { isSameAuthority, type BundleEdit } from '../x509/certificate.ts';
import { certificatesIn, chainIn, spell } from '../x509/pem.ts';
import type { Journal, PemPair, PhaseName } from './journal.ts';

/** A verifier gets an authority's certificate, and a presenter a leaf. */
export type Role = 'verifier' | 'presenter';

export interface Delivery {
  readonly place: Place;
  readonly pem: string;
  readonly role: Role;
}

export interface Served {
  readonly name: string;
  readonly address: string;
  readonly certificate: X509Certificate;
}

export interface Phase {
  readonly name: PhaseName;
  /** What every holder's bundle gets. */
  readonly trust: BundleEdit | undefined;
  /** The kubeconfig's client certificate. */
  readonly admin: PemPair | undefined;
  readonly deliveries: readonly Delivery[];
  /** The kubeconfigs under `trustedBy` that it edits, and the client certificates that it puts in them. */
  readonly kubeconfigs: readonly KubeconfigHolder[];
  readonly clients: NonNullable<Journal['clients']>;
  readonly hooks: readonly PhaseName[];
  /** Workloads that the plan lists. */
  readonly restarts: readonly { readonly workload: string; readonly role: Role }[];
  readonly served: readonly Served[];
}

export interface Succession {
  readonly entry: AuthorityEntry;
  readonly old: X509Certificate;
  readonly next: X509Certificate;
  readonly key: string;
}

export function successionIn({ authority }: Journal, plan: PkiPlan): Succession | undefined {
  const entry = plan.authorities.find(({ name }) => name === authority?.name);
  if (authority === undefined || entry === undefined) return undefined;
  const [old] = chainIn(authority.old, 'the journal');
  const [next] = chainIn(authority.next.certificate, 'the journal');
  return { entry, old, next, key: authority.next.key };
}

export function phaseOf(name: PhaseName, journal: Journal, plan: PkiPlan, holdings: Holdings): Phase {
  const succession = successionIn(journal, plan);
  const trust = succession && trustEdit(name, journal.kind, succession);
  const issues = name === 'issue';
  const leaves = journal.leaves.flatMap((pair) => {
    const entry = plan.certificates.find((found) => found.name === pair.name);
    return entry ? { entry, pair } : [];
  });
  const listed = (role: Role, workloads: readonly string[] = []): Phase['restarts'] =>
    workloads.map((workload) => ({ workload, role }));
  const deliveries = [
    ...(succession && trust ? bundles(succession, trust, holdings) : []),
    ...(succession && issues ? signers(succession, holdings) : []),
    ...(issues
      ? leaves.flatMap(({ entry, pair }) => homesOf(entry).flatMap((home) => toHome(home, pair, 'presenter')))
      : []),
  ];
  const hooks: PhaseName[] = journal.kind === 'renew' ? ['trust', 'issue'] : [name];
  const clients = (issues && journal.clients) || [];
  return {
    name,
    trust,
    admin: issues ? journal.admin?.next : undefined,
    // Where a place is named twice, the later one knows better.
    deliveries: [
      ...new Map(deliveries.map((delivery) => [describePlace(delivery.place), delivery])).values(),
    ],
    kubeconfigs: (succession ? holdings.kubeconfigsOf(succession.entry) : []).filter(
      ({ users }) =>
        trust || users.some(({ certificate }) => clients.some(({ old }) => isSameLeaf(old, certificate.pem))),
    ),
    clients,
    hooks: hooks.filter((hook) => plan.hooks[hook]),
    restarts: [
      ...listed('verifier', trust && succession?.entry.restart),
      ...(issues ? leaves.flatMap(({ entry }) => listed('presenter', entry.restart)) : []),
    ],
    served: (name === 'trust' ? [] : leaves).flatMap(({ entry, pair }) => {
      const [certificate] = chainIn(pair.certificate, 'the journal');
      return (entry.servedAt ?? []).map((address) => ({ name: entry.name, address, certificate }));
    }),
  };
}

function trustEdit(
  name: PhaseName,
  kind: Journal['kind'],
  { old, next }: Succession,
): BundleEdit | undefined {
  if (kind === 'renew' || name === 'finish') return { add: [next], drop: old };
  // A holder that has only the new one has finished, and a journal that lags must not give it the old one back.
  return name === 'trust' ? { add: [old, next], unless: next } : undefined;
}

function bundles({ entry }: Succession, edit: BundleEdit, holdings: Holdings): Delivery[] {
  return [{ file: entry.certFile }, ...holdersOf(entry)]
    .filter((place) => !('file' in place && holdings.kubeconfig(place.file)))
    .map((place) => ({
      place,
      pem: editedBundle(holdings.at(place) ?? '', edit, describePlace(place)),
      role: 'verifier',
    }));
}

/** The authority's own files are a signer too, but keep the old certificate, behind the new, until the end. */
function signers({ entry, old, next, key }: Succession, holdings: Holdings): Delivery[] {
  const isRenewal = isSameAuthority(old, next);
  const bundled = holdersOf(entry);
  const others = signersOf(entry).flatMap((home) =>
    toHome(home, { certificate: spell([next]), key }, 'verifier').filter(
      ({ place }) =>
        !bundled.some((holder) => isSamePlace(holder, place)) &&
        !(isRenewal && isSamePlace(place, home.key) && !isSamePlace(place, home.certificate)),
    ),
  );
  if (isRenewal) return others;
  const own = { certificate: { file: entry.certFile }, key: { file: entry.keyFile } };
  const rest = certificatesIn(holdings.at(own.certificate) ?? '', entry.certFile).filter(
    (held) => !isSameAuthority(held, next),
  );
  return [...toHome(own, { certificate: spell([next, ...rest]), key }, 'verifier'), ...others];
}

function toHome(home: Home, { certificate, key }: PemPair, role: Role): Delivery[] {
  if (isSamePlace(home.certificate, home.key))
    return [{ place: home.certificate, pem: certificate + key, role }];
  return [
    { place: home.certificate, pem: certificate, role },
    ...(home.key ? [{ place: home.key, pem: key, role }] : []),
  ];
}
