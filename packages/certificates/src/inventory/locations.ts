import { BelayError } from '@belay/core';
import type { AuthorityEntry, CertificateEntry } from '../schema/schema.ts';

export interface ChartValue {
  readonly component: string;
  readonly path: string;
  readonly encoding?: 'base64' | undefined;
}

/** Where a plan keeps one PEM text. A file is relative to the plan. */
export type Place = ChartValue | { readonly file: string };

/** A certificate's place, and its key's. One text may hold both. */
export interface Home {
  readonly certificate: Place;
  readonly key?: Place | undefined;
}

export function describePlace(place: Place): string {
  return 'file' in place ? place.file : `value ${place.path} of ${place.component}`;
}

export function isValueOf(component: string, place: Place | undefined): place is ChartValue {
  return place !== undefined && 'component' in place && place.component === component;
}

export function isSamePlace(a: Place, b: Place | undefined): boolean {
  return b !== undefined && describePlace(a) === describePlace(b);
}

/** A chart's values first, since those are what runs. */
export function homesOf(entry: CertificateEntry): Home[] {
  const { component, certValue, certFile, keyFile } = entry;
  return [
    ...(component && certValue ? [valueHome({ ...entry, component, certValue })] : []),
    ...(certFile && keyFile ? [{ certificate: { file: certFile }, key: { file: keyFile } }] : []),
  ];
}

export function signersOf({ signers = [] }: AuthorityEntry): Home[] {
  return signers.map(valueHome);
}

/** The holders of its bundle, but for the kubeconfig. */
export function holdersOf({ trustedBy = [] }: AuthorityEntry): Place[] {
  return trustedBy.flatMap(({ file, component, value, encoding }): Place[] =>
    file ? [{ file }] : component && value ? [{ component, path: value, encoding }] : [],
  );
}

function valueHome(entry: NonNullable<AuthorityEntry['signers']>[number]): Home {
  const { component, certValue, keyValue, encoding } = entry;
  const at = (path: string): Place => ({ component, path, encoding });
  return { certificate: at(certValue), key: keyValue === undefined ? undefined : at(keyValue) };
}

export function encode(pem: string, { encoding }: ChartValue): string {
  return encoding ? Buffer.from(pem).toString('base64') : pem;
}

/** A value in the other form is refused: the chart would get something that it cannot use. */
export function decode(text: string, place: ChartValue): string {
  const decoded = Buffer.from(text, 'base64').toString();
  const [pem, other] = place.encoding ? [decoded, text] : [text, decoded];
  if (!other.includes('-----BEGIN ')) return pem;
  throw new BelayError('InvalidCertificate', place.encoding ? 'it is plain PEM' : 'it is PEM in base64', {
    object: describePlace(place),
    remedy: `${place.encoding ? 'Remove' : 'Add'} 'encoding: base64' in the plan.`,
  });
}
