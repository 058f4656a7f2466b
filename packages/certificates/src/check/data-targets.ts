// The certificates in any key of a Secret or a ConfigMap. Pure.
import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { entriesOf, objectAt, textAt, type KubeObject } from '@belay/core';
import { objectId } from '../cluster/objects.ts';
import { managerOf } from '../inventory/managers.ts';
import { lifetimeOf } from '../x509/certificate.ts';
import { embeddedBlocks } from '../x509/embedded.ts';
import { hasPrivateKey, pemBlocks } from '../x509/pem.ts';
import type { CheckTarget } from './report.ts';

/** What one key of a Secret or a ConfigMap holds. */
export interface DataEntry {
  readonly key: string;
  readonly text: string;
  /** In order, without public authorities. */
  readonly certificates: readonly X509Certificate[];
}

/** A bundle with this many public authorities is a copy of some system's store. */
const systemStoreSize = 10;
/** Public roots last 15 years or more, and private ones seldom more than 10. */
const longestPrivateLifetime = 11 * 365 * 86_400_000;

let publicBodies: ReadonlySet<string> | undefined;

export function dataEntriesOf(object: KubeObject): DataEntry[] {
  return ['data', 'binaryData'].flatMap((field) =>
    entriesOf(objectAt(object, field) ?? {}).flatMap(([key, value]) => {
      if (typeof value !== 'string') return [];
      const bytes = Buffer.from(value, object.kind === 'ConfigMap' && field === 'data' ? 'utf8' : 'base64');
      const text = bytes.toString();
      // DER starts with a sequence whose length takes two bytes.
      const certificates =
        bytes[0] === 0x30 && bytes[1] === 0x82 ? tryParseDer(bytes) : privateCertificates(text);
      return { key, text, certificates };
    }),
  );
}

function privateCertificates(text: string): X509Certificate[] {
  const bodies = embeddedBlocks(text).flatMap(({ label, body }) => (label === 'CERTIFICATE' ? body : []));
  if (bodies.length === 0) return [];
  const known = (publicBodies ??= new Set(rootCertificates.flatMap(pemBlocks).map(({ body }) => body)));
  const others = bodies.filter((body) => !known.has(body));
  const certificates = others.flatMap((body) => tryParseDer(Buffer.from(body, 'base64')));
  // A system's store also has roots that Node has retired or never had.
  return bodies.length - others.length < systemStoreSize
    ? certificates
    : certificates.filter((found) => lifetimeOf(found) <= longestPrivateLifetime);
}

function tryParseDer(der: Buffer): X509Certificate[] {
  try {
    return [new X509Certificate(der)];
  } catch {
    return [];
  }
}

/**
 * A row for each certificate, except a TLS Secret's `tls.crt`, which is reported elsewhere. Copies of an authority
 * share a row, as do copies of a certificate under one name in many namespaces.
 */
export function dataTargets(objects: readonly KubeObject[]): CheckTarget[] {
  const rows = new Map<string, { readonly target: CheckTarget; copies: number }>();
  for (const object of objects) {
    const entries = dataEntriesOf(object);
    const managedBy = managerOf(object)?.name;
    for (const entry of entries) {
      const { key, text, certificates } = entry;
      if (textAt(object, 'type') === 'kubernetes.io/tls' && key === 'tls.crt') continue;
      const name = `${objectId(object)} ${key}`;
      if (isDamaged(entry)) rows.set(name, { target: { name, managedBy, pem: () => text }, copies: 0 });
      certificates.forEach((certificate, index) => {
        const where = certificate.ca ? '' : `${object.kind} ${object.metadata.name} ${key}`;
        const id = `${certificate.fingerprint256} ${where}`;
        const isPaired = index === 0 && !(certificate.ca && certificates.length > 1);
        const privateKey = isPaired ? keyBeside(key, entries) : undefined;
        const row = rows.get(id);
        if (row && (certificate.ca ? privateKey === undefined : row.target.key?.() === privateKey))
          row.copies++;
        else
          rows.set(row ? `${id} ${name}` : id, {
            target: { name, managedBy, pem: () => String(certificate), key: () => privateKey },
            copies: 0,
          });
      });
    }
  }
  return [...rows.values()].map(({ target, copies }) =>
    copies > 0 ? { ...target, name: `${target.name} and ${copies} more` } : target,
  );
}

/** Only a key named like a certificate counts, since documentation and scripts also quote PEM's first line. */
function isDamaged({ key, text }: DataEntry): boolean {
  const begun = text.split('-----BEGIN CERTIFICATE-----').length - 1;
  if (!/\.(crt|cert?|pem)$/.test(key) || begun === 0 || begun >= systemStoreSize) return false;
  return pemBlocks(text).flatMap(({ body }) => tryParseDer(Buffer.from(body, 'base64'))).length < begun;
}

/** Finds `NAME.key` beside `NAME.crt`, or `NAME-key.pem` beside `NAME.pem`. An encrypted key cannot be checked. */
function keyBeside(name: string, entries: readonly DataEntry[]): string | undefined {
  const stem = name.replace(/\.(crt|cert?|pem)$/, '');
  const text = entries.find(({ key }) => key === `${stem}.key` || key === `${stem}-key.pem`)?.text;
  return text && hasPrivateKey(text) && !text.includes('ENCRYPTED') ? text : undefined;
}
