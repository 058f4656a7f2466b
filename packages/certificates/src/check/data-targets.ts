// The certificates in any key of a Secret or a ConfigMap. Pure.
import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { entriesOf, objectAt, textAt, type JsonObject } from '@belay/core';
import { identify } from '../cluster/objects.ts';
import { managerOf } from '../inventory/managers.ts';
import { lifetimeOf } from '../x509/certificate.ts';
import { embeddedBlocks } from '../x509/embedded.ts';
import { blocksIn } from '../x509/pem.ts';
import type { Specimen } from './report.ts';

/** What one key holds. */
export interface DataEntry {
  readonly object: JsonObject;
  readonly key: string;
  readonly text: string;
  /** In order, without public authorities. */
  readonly certificates: readonly X509Certificate[];
}

/** A bundle with this many public authorities is a copy of some system's store. */
const publicBundle = 10;
/** Public roots last 15 years or more, and private ones seldom more than 10. */
const longestPrivate = 11 * 365 * 86_400_000;

let publicBodies: ReadonlySet<string> | undefined;

export function dataEntriesOf(object: JsonObject): DataEntry[] {
  return ['data', 'binaryData'].flatMap((field) =>
    entriesOf(objectAt(object, field) ?? {}).flatMap(([key, value]) => {
      if (typeof value !== 'string') return [];
      const bytes = Buffer.from(value, object.kind === 'ConfigMap' && field === 'data' ? 'utf8' : 'base64');
      const text = bytes.toString();
      // DER starts with a sequence whose length takes two bytes.
      const certificates = bytes[0] === 0x30 && bytes[1] === 0x82 ? parsed(bytes) : privateIn(text);
      return { object, key, text, certificates };
    }),
  );
}

function privateIn(text: string): X509Certificate[] {
  const bodies = embeddedBlocks(text).flatMap(({ label, body }) => (label === 'CERTIFICATE' ? body : []));
  if (bodies.length === 0) return [];
  const known = (publicBodies ??= new Set(rootCertificates.flatMap(blocksIn).map(({ body }) => body)));
  const others = bodies.filter((body) => !known.has(body));
  const certificates = others.flatMap((body) => parsed(Buffer.from(body, 'base64')));
  // Such a copy also has roots that Node has retired, or never had.
  return bodies.length - others.length < publicBundle
    ? certificates
    : certificates.filter((found) => lifetimeOf(found) <= longestPrivate);
}

function parsed(der: Buffer): X509Certificate[] {
  try {
    return [new X509Certificate(der)];
  } catch {
    return [];
  }
}

/**
 * A row for each certificate, but for `tls.crt` of a TLS Secret, which has its own. Copies of an authority share
 * one, as do copies of a certificate under one name in many namespaces.
 */
export function dataSpecimens(objects: readonly JsonObject[]): Specimen[] {
  const rows = new Map<string, { readonly specimen: Specimen; copies: number }>();
  for (const object of objects) {
    const entries = dataEntriesOf(object);
    const managedBy = managerOf(object)?.name;
    for (const entry of entries) {
      const { key, text, certificates } = entry;
      if (object.type === 'kubernetes.io/tls' && key === 'tls.crt') continue;
      const name = `${identify(object)} ${key}`;
      if (isDamaged(entry)) rows.set(name, { specimen: { name, managedBy, pem: () => text }, copies: 0 });
      certificates.forEach((certificate, index) => {
        const where = certificate.ca
          ? ''
          : `${textAt(object, 'kind')} ${textAt(object, 'metadata', 'name')} ${key}`;
        const id = `${certificate.fingerprint256} ${where}`;
        const isPaired = index === 0 && !(certificate.ca && certificates.length > 1);
        const privateKey = isPaired ? keyBeside(key, entries) : undefined;
        const row = rows.get(id);
        if (row && (certificate.ca ? privateKey === undefined : row.specimen.key?.() === privateKey))
          row.copies++;
        else
          rows.set(row ? `${id} ${name}` : id, {
            specimen: { name, managedBy, pem: () => String(certificate), key: () => privateKey },
            copies: 0,
          });
      });
    }
  }
  return [...rows.values()].map(({ specimen, copies }) =>
    copies > 0 ? { ...specimen, name: `${specimen.name} and ${copies} more` } : specimen,
  );
}

/** Only where its name promises a certificate: documentation and scripts quote PEM's first line too. */
function isDamaged({ key, text }: DataEntry): boolean {
  const begun = text.split('-----BEGIN CERTIFICATE-----').length - 1;
  if (!/\.(crt|cert?|pem)$/.test(key) || begun === 0 || begun >= publicBundle) return false;
  return blocksIn(text).flatMap(({ body }) => parsed(Buffer.from(body, 'base64'))).length < begun;
}

/** `NAME.key` beside `NAME.crt`, or `NAME-key.pem` beside `NAME.pem`. An encrypted one cannot be checked. */
function keyBeside(name: string, entries: readonly DataEntry[]): string | undefined {
  const stem = name.replace(/\.(crt|cert?|pem)$/, '');
  const text = entries.find(({ key }) => key === `${stem}.key` || key === `${stem}-key.pem`)?.text;
  return text?.includes('PRIVATE KEY') && !text.includes('ENCRYPTED') ? text : undefined;
}
