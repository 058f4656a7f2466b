// Finds the certificates that a chart has generated, and the values that would take their place.
import type { X509Certificate } from 'node:crypto';
import { textAt, type FieldPath, type JsonObject } from '@belay/core';
import { leavesOf, type Contents, type ValueOverrides } from '@belay/helm-recovery';
import { objectId } from '../cluster/objects.ts';
import type { ChartValue } from '../inventory/locations.ts';
import type { CertificateEntry, PlaceEntry } from '../schema/schema.ts';
import { isAuthority, subjectOf } from '../x509/certificate.ts';
import { embeddedBlocks } from '../x509/embedded.ts';
import { fromBase64, hasPrivateKey, toBase64, tryParseCertificates } from '../x509/pem.ts';
import { signsWith } from '../x509/signing-key.ts';
import { pairOf, placeOf } from './match.ts';
import { effectiveValues, nearest, valuePathOf } from './pem-values.ts';

/** A field of a release's object, with a certificate or a private key that no value gives. */
export interface GeneratedField {
  readonly object: string;
  readonly path: FieldPath;
  readonly pem: string;
}

export interface Replacements {
  readonly bundles: readonly PlaceEntry[];
  readonly leaves: readonly Omit<CertificateEntry, 'name' | 'authority'>[];
}

export function findGenerated(release: Contents): GeneratedField[] {
  const given = new Set(
    effectiveValues(release)
      .flatMap(([text]) => (typeof text === 'string' ? embeddedBlocks(text) : []))
      .map(({ body }) => body),
  );
  return [...release.objects(), ...release.hooks()].flatMap((object) =>
    leavesOf(object).flatMap(([text, path]) => {
      const blocks = typeof text === 'string' ? embeddedBlocks(text) : [];
      const isGenerated = blocks.some(
        ({ label, body }) => !given.has(body) && (label === 'CERTIFICATE' || hasPrivateKey(label)),
      );
      return isGenerated ? { object: objectId(object), path, pem: contentAt(object, path) } : [];
    }),
  );
}

/** A marker for each empty value that is named like a certificate or a key. A chart may decode it as base64. */
export function markersFor(release: Contents): ValueOverrides {
  const paths = effectiveValues(release)
    .filter(
      ([text, path]) =>
        (text === '' || text === null) &&
        /(ca|cert|crt|certificate|key|pem|bundle)$/i.test(String(path.at(-1))),
    )
    .flatMap(([, path]) => valuePathOf(path) ?? []);
  return new Map(paths.map((path, index) => [path, toBase64(`belay-marker-${index}-end`)]));
}

/** `marked` are the objects that the chart renders with the markers. Undefined unless every field can be given. */
export function replacementsFor(
  component: string,
  fields: readonly GeneratedField[],
  markers: ValueOverrides,
  marked: readonly JsonObject[],
): Replacements | undefined {
  const given = new Map<string, { location: ChartValue; pem: string }>();
  for (const { object, path, pem } of fields) {
    const content = contentAt(marked.find((found) => objectId(found) === object) ?? {}, path).trim();
    const [value, marker] = [...markers].find(([, text]) => [text, fromBase64(text)].includes(content)) ?? [];
    if (value === undefined) return undefined;
    given.set(value, {
      location: { component, path: value, ...(content !== marker && { encoding: 'base64' }) },
      pem,
    });
  }
  const rest = new Set([...given.values()].filter(({ pem }) => !hasPrivateKey(pem)));
  const leaves: Replacements['leaves'][number][] = [];
  for (const key of [...given.values()].filter(({ pem }) => hasPrivateKey(pem))) {
    const own = [...rest].flatMap((value) => {
      const [leaf] = tryParseCertificates(value.pem);
      const isLeaf = leaf && (leaf.subjectAltName || !isAuthority(leaf));
      return isLeaf && signsWith(key.pem, leaf.publicKey) ? { ...value, value, leaf } : [];
    });
    const certificate = nearest(key.location, own);
    if (certificate === undefined) return undefined;
    rest.delete(certificate.value);
    leaves.push({ ...pairOf(certificate.location, key.location), ...identityOf(certificate.leaf) });
  }
  return leaves.length > 0
    ? { leaves, bundles: [...rest].map(({ location }) => placeOf(location)) }
    : undefined;
}

/** What a program reads from a field. Kubernetes decodes a Secret's data and a `caBundle`. */
function contentAt(object: JsonObject, path: FieldPath): string {
  const text = textAt(object, ...path) ?? '';
  return (object.kind === 'Secret' && path[0] === 'data') || path.at(-1) === 'caBundle'
    ? fromBase64(text)
    : text;
}

function identityOf(leaf: X509Certificate): Pick<CertificateEntry, 'subject' | 'names'> {
  const names = [...(leaf.subjectAltName ?? '').matchAll(/(?:DNS|IP Address|URI):([^,]+)/g)].flatMap(
    ([, name]) => name ?? [],
  );
  return { subject: subjectOf(leaf) || undefined, names: names.length > 0 ? names : undefined };
}
