// Where a plan says that certificates, keys and bundles are kept. Pure.
import { invalidCertificate } from '../errors.ts';
import type { AuthorityEntry, CertificateEntry, Pki, PlaceEntry, SignerEntry } from '../schema/schema.ts';
import { fromBase64, toBase64 } from '../x509/pem.ts';

export interface ChartValue {
  readonly component: string;
  readonly path: string;
  readonly encoding?: 'base64' | undefined;
}

/** Where one PEM text is kept. A file is relative to the plan. */
export type PemLocation = ChartValue | { readonly file: string };

/** A certificate's location and its key's, which may be the same. */
export interface KeyPairLocation {
  readonly certificate: PemLocation;
  readonly key?: PemLocation | undefined;
}

export function describeLocation(location: PemLocation): string {
  return 'file' in location ? location.file : `value ${location.path} of ${location.component}`;
}

export function isValueOf(component: string, location: PemLocation | undefined): location is ChartValue {
  return location !== undefined && 'component' in location && location.component === component;
}

export function isSameLocation(a: PemLocation, b: PemLocation | undefined): boolean {
  return b !== undefined && describeLocation(a) === describeLocation(b);
}

/** The chart's values come before the files, since they hold the certificate that is in use. */
export function leafLocations(entry: CertificateEntry): KeyPairLocation[] {
  const { component, certValue, certFile, keyFile } = entry;
  return [
    ...(component && certValue ? [valueLocation({ ...entry, component, certValue })] : []),
    ...(certFile && keyFile ? [{ certificate: { file: certFile }, key: { file: keyFile } }] : []),
  ];
}

export function signerLocations({ signers = [] }: AuthorityEntry): KeyPairLocation[] {
  return signers.map(valueLocation);
}

/** The entries of `trustedBy`, except `kubeconfig: true`. */
export function bundleLocations({ trustedBy = [] }: AuthorityEntry): PemLocation[] {
  return trustedBy.flatMap(placeLocation);
}

export function signingKeyLocations(
  { serviceAccountKey }: Pki,
  role: 'signers' | 'verifiers',
): PemLocation[] {
  return serviceAccountKey?.[role].flatMap(placeLocation) ?? [];
}

function placeLocation({ file, component, value, encoding }: PlaceEntry): PemLocation[] {
  return file ? [{ file }] : component && value ? [{ component, path: value, encoding }] : [];
}

/** The bundles and signers that hold a copy of an authority's certificate. */
export function authorityLocations(entry: AuthorityEntry): KeyPairLocation[] {
  return [...bundleLocations(entry).map((certificate) => ({ certificate })), ...signerLocations(entry)];
}

/** Every bundle, signer and leaf of a plan. A service-account key stands alone, as a bundle does. */
export function keyPairLocations(plan: Pki): KeyPairLocation[] {
  const keys = [...signingKeyLocations(plan, 'signers'), ...signingKeyLocations(plan, 'verifiers')];
  return [
    ...plan.authorities.flatMap(authorityLocations),
    ...plan.certificates.flatMap(leafLocations),
    ...keys.map((certificate) => ({ certificate })),
  ];
}

/** Every location that a plan names, the authorities' own files included. */
export function allLocations(plan: Pki): PemLocation[] {
  return [
    ...plan.authorities.flatMap(({ certFile, keyFile }) => [{ file: certFile }, { file: keyFile }]),
    ...keyPairLocations(plan).flatMap(({ certificate, key }) => (key ? [certificate, key] : certificate)),
  ];
}

/** Whether the plan's certificates are all in files of its nodes, and can be read without the API server. */
export function isOnNodesOnly(plan: Pki): boolean {
  return Boolean(plan.controlPlaneNodes?.length) && componentsAmong(allLocations(plan)).length === 0;
}

export function chartValuesOf(component: string, plan: Pki): ChartValue[] {
  return allLocations(plan).filter((location) => isValueOf(component, location));
}

export function componentsAmong(locations: readonly PemLocation[]): string[] {
  return [...new Set(locations.flatMap((location) => ('component' in location ? location.component : [])))];
}

export function filesAmong(locations: readonly PemLocation[]): string[] {
  return locations.flatMap((location) => ('file' in location ? location.file : []));
}

function valueLocation({ component, certValue, keyValue, encoding }: SignerEntry): KeyPairLocation {
  const at = (path: string): ChartValue => ({ component, path, encoding });
  return { certificate: at(certValue), key: keyValue === undefined ? undefined : at(keyValue) };
}

export function encodeValue(pem: string, { encoding }: ChartValue): string {
  return encoding ? toBase64(pem) : pem;
}

/** Refuses a value whose encoding is not the plan's, since the chart could not use what a rotation puts there. */
export function decodeValue(text: string, location: ChartValue): string {
  const [pem, other] = location.encoding ? [fromBase64(text), text] : [text, fromBase64(text)];
  if (!other.includes('-----BEGIN ')) return pem;
  throw invalidCertificate(
    describeLocation(location),
    location.encoding ? 'it is plain PEM' : 'it is PEM in base64',
    `${location.encoding ? 'Remove' : 'Add'} 'encoding: base64' in the plan.`,
  );
}
