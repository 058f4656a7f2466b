import 'reflect-metadata';
import {
  createPublicKey,
  generateKeyPair,
  randomBytes,
  subtle,
  X509Certificate,
  type KeyObject,
} from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import { BelayError } from '@belay/core';
import * as x509 from '@peculiar/x509';
import type { CertificateEntry } from '../schema/schema.ts';
import type { PrivateKey } from './pem.ts';
import { replacementName } from './replacement.ts';
import type { ValidityPeriod } from './validity.ts';

export interface CertifiedKey {
  readonly certificate: X509Certificate;
  readonly privateKey: PrivateKey;
}

export interface LeafTemplate extends Pick<CertificateEntry, 'subject' | 'names' | 'usages'> {
  /** The certificate in use. Whatever the plan does not give is copied from it. */
  readonly previous: X509Certificate | undefined;
  readonly privateKey: PrivateKey;
  readonly period: ValidityPeriod;
}

const defaultUsages: LeafTemplate['usages'] = ['server auth', 'client auth'];

const oid = {
  subjectKey: '2.5.29.14',
  keyUsage: '2.5.29.15',
  names: '2.5.29.17',
  constraints: '2.5.29.19',
  authorityKey: '2.5.29.35',
  extendedUsage: '2.5.29.37',
  transparency: '1.3.6.1.4.1.11129.2.4.2',
} as const;

/** By OpenSSL's name of a curve: WebCrypto's name, and the hash that goes with it. */
const curves = new Map([
  ['prime256v1', { namedCurve: 'P-256', hash: 'SHA-256' }],
  ['secp384r1', { namedCurve: 'P-384', hash: 'SHA-384' }],
  ['secp521r1', { namedCurve: 'P-521', hash: 'SHA-512' }],
]);

/** A key of the same type and size as `previous`, but RSA has at least 2048 bits. The default is P-256. */
export async function newKey(
  previous: KeyObject | undefined,
  form: PrivateKey['form'] = 'pkcs8',
): Promise<PrivateKey> {
  const { modulusLength = 0, namedCurve = 'prime256v1' } = previous?.asymmetricKeyDetails ?? {};
  const generate = promisify(generateKeyPair);
  const { privateKey } = await (modulusLength > 0
    ? generate('rsa', { modulusLength: Math.max(modulusLength, 2048) })
    : previous?.asymmetricKeyType === 'ed25519'
      ? generate('ed25519')
      : generate('ec', { namedCurve }));
  return { key: privateKey, form };
}

export function issueLeaf(template: LeafTemplate, authority: CertifiedKey): Promise<X509Certificate> {
  const { previous, subject, names } = template;
  const usages = template.usages ?? (previous ? undefined : defaultUsages);
  const given = [
    ...(names?.length ? [new x509.SubjectAlternativeNameExtension(names.map(generalName))] : []),
    ...(usages ? usageExtensions(usages, template.privateKey.key) : []),
    ...(previous ? [] : [new x509.BasicConstraintsExtension(false, undefined, true)]),
  ];
  const replaced = [
    ...(names ? [oid.names] : []),
    ...(usages ? [oid.keyUsage, oid.extendedUsage] : []),
    oid.subjectKey,
  ];
  const name = subject
    ? new x509.Name(subject)
    : previous
      ? parse(previous).subjectName
      : new x509.Name([{ CN: [names?.[0] ?? ''] }]);
  const issuer = parse(authority.certificate);
  const keyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  return sign({ ...template, name }, issuer.subjectName, authority.privateKey.key, [
    ...extensionsOf(previous, replaced),
    ...given,
    ...(keyId ? [new x509.AuthorityKeyIdentifierExtension(keyId)] : []),
  ]);
}

export async function newAuthority(commonName: string, period: ValidityPeriod): Promise<CertifiedKey> {
  const { keyCertSign, cRLSign } = x509.KeyUsageFlags;
  const fields = { name: new x509.Name([{ CN: [commonName] }]), privateKey: await newKey(undefined), period };
  return selfSign(fields, [new x509.KeyUsagesExtension(keyCertSign | cRLSign, true)]);
}

/** Keeps the key and the subject, so that the renewed authority verifies every leaf of the old one. */
export function renewAuthority(old: CertifiedKey, period: ValidityPeriod): Promise<CertifiedKey> {
  const name = parse(old.certificate).subjectName;
  return selfSign({ name, privateKey: old.privateKey, period }, extensionsOf(old.certificate, []));
}

/** Has a new key and a new subject, because OpenSSL tries only the first of two authorities with one name. */
export async function replaceAuthority(old: CertifiedKey, period: ValidityPeriod): Promise<CertifiedKey> {
  const privateKey = await newKey(old.privateKey.key, old.privateKey.form);
  const parts = parse(old.certificate).subjectName.toJSON();
  const own = { CN: [replacementName(parts.flatMap((part) => part.CN ?? [])[0])] };
  const name = new x509.Name([...parts.filter((part) => part.CN === undefined), own]);
  return selfSign({ name, privateKey, period }, extensionsOf(old.certificate, [oid.subjectKey]));
}

async function selfSign(fields: CertificateFields, kept: x509.Extension[]): Promise<CertifiedKey> {
  const { name, privateKey } = fields;
  // A version 1 certificate has no extensions, and a version 3 certificate needs this one to be an authority.
  const hasConstraints = kept.some(({ type }) => type === oid.constraints);
  const extensions = hasConstraints
    ? kept
    : [...kept, new x509.BasicConstraintsExtension(true, undefined, true)];
  return { certificate: await sign(fields, name, privateKey.key, extensions), privateKey };
}

function extensionsOf(previous: X509Certificate | undefined, replaced: readonly string[]): x509.Extension[] {
  const dropped = [...replaced, oid.authorityKey, oid.transparency];
  return previous ? parse(previous).extensions.filter(({ type }) => !dropped.includes(type)) : [];
}

function generalName(value: string): x509.JsonGeneralName {
  const type = isIP(value) ? 'ip' : value.includes('://') ? 'url' : value.includes('@') ? 'email' : 'dns';
  return { type, value };
}

function usageExtensions(usages: NonNullable<LeafTemplate['usages']>, key: KeyObject): x509.Extension[] {
  const { digitalSignature, keyEncipherment } = x509.KeyUsageFlags;
  const enciphers = usages.includes('key encipherment') || key.asymmetricKeyType === 'rsa';
  const purposes = [
    ...(usages.includes('server auth') ? [x509.ExtendedKeyUsage.serverAuth] : []),
    ...(usages.includes('client auth') ? [x509.ExtendedKeyUsage.clientAuth] : []),
  ];
  return [
    new x509.KeyUsagesExtension(digitalSignature | (enciphers ? keyEncipherment : 0), true),
    ...(purposes.length > 0 ? [new x509.ExtendedKeyUsageExtension(purposes)] : []),
  ];
}

interface CertificateFields extends Pick<LeafTemplate, 'privateKey' | 'period'> {
  readonly name: x509.Name;
}

async function sign(
  { name, privateKey, period }: CertificateFields,
  issuer: x509.Name,
  signer: KeyObject,
  extensions: readonly x509.Extension[],
): Promise<X509Certificate> {
  const publicKey = new x509.PublicKey(
    createPublicKey(privateKey.key).export({ type: 'spki', format: 'der' }),
  );
  const signingAlgorithm = algorithmOf(signer);
  const pkcs8 = signer.export({ type: 'pkcs8', format: 'der' });
  const signed = await x509.X509CertificateGenerator.create({
    // The leading digit keeps the serial number positive and of full length.
    serialNumber: `4${randomBytes(16).toString('hex').slice(1)}`,
    subject: name,
    issuer,
    notBefore: new Date(period.from),
    notAfter: new Date(period.until),
    publicKey,
    signingAlgorithm,
    signingKey: await subtle.importKey('pkcs8', pkcs8, signingAlgorithm, false, ['sign']),
    extensions: extensions.some(({ type }) => type === oid.subjectKey)
      ? [...extensions]
      : [...extensions, await x509.SubjectKeyIdentifierExtension.create(publicKey)],
  });
  return new X509Certificate(Buffer.from(signed.rawData));
}

function algorithmOf(key: KeyObject): { name: string; hash?: string } {
  const { asymmetricKeyType: type, asymmetricKeyDetails: details } = key;
  const curve = curves.get(details?.namedCurve ?? '');
  if (curve !== undefined) return { name: 'ECDSA', ...curve };
  if (type === 'rsa') return { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
  if (type === 'ed25519') return { name: 'Ed25519' };
  throw new BelayError('InvalidCertificate', `an authority's key is ${details?.namedCurve ?? type}`, {
    remedy: 'Use RSA, P-256, P-384, P-521 or Ed25519.',
  });
}

function parse(certificate: X509Certificate): x509.X509Certificate {
  return new x509.X509Certificate(certificate.raw);
}
