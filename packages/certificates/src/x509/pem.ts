import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { invalidCertificate } from '../errors.ts';
import { isIssuedBy, isSameCertificate } from './certificate.ts';

const block = /-----BEGIN ([A-Z\d ]+)-----([^]*?)-----END \1-----/g;

export interface PrivateKey {
  readonly key: KeyObject;
  /** Its encoding, which a new key keeps, since a program may read only one. */
  readonly form: 'pkcs1' | 'pkcs8' | 'sec1';
}

/** A certificate, with its chain, and its private key. */
export interface PemPair {
  readonly certificate: string;
  readonly key: string;
}

export interface PemBlock {
  readonly label: string;
  /** Its DER bytes in base64. */
  readonly body: string;
}

/** Indentation and line endings do not count. */
export function pemBlocks(text: string): PemBlock[] {
  return [...text.matchAll(block)].map(([, label = '', body = '']) => ({
    label,
    body: body.replace(/\s/g, ''),
  }));
}

/** The text without the blocks that `stays` rejects, and without their line breaks. */
export function filterBlocks(text: string, stays: (block: PemBlock) => boolean): string {
  const withLine = new RegExp(String.raw`${block.source}[ \t]*(?:\r?\n)?`, 'g');
  return text.replace(withLine, (found) => (pemBlocks(found).every(stays) ? found : ''));
}

export function hasSameFirstBlock(a: string, b: string): boolean {
  const [first] = pemBlocks(a);
  return first !== undefined && first.body === pemBlocks(b)[0]?.body;
}

export function hasPrivateKey(text: string): boolean {
  return text.includes('PRIVATE KEY');
}

/** The text with its PEM blocks taken out. Every line keeps its number. */
export function outsideBlocks(text: string): string {
  return text.replace(block, (found) => found.replace(/[^\n]/g, ''));
}

/** The certificates of a chain or a bundle, in order. `object` names the text in errors. */
export function parseCertificates(text: string, object: string): X509Certificate[] {
  const blocks = pemBlocks(text).filter(({ label }) => label === 'CERTIFICATE');
  try {
    if (blocks.length === text.split('-----BEGIN CERTIFICATE-----').length - 1)
      return blocks.map(({ body }) => new X509Certificate(Buffer.from(body, 'base64')));
  } catch {
    // OpenSSL's message would not help the user.
  }
  throw invalidCertificate(object, 'it holds a damaged certificate', 'Restore it from a copy.');
}

/** Gives none for a damaged text. */
export function tryParseCertificates(text = ''): X509Certificate[] {
  try {
    return parseCertificates(text, '');
  } catch {
    return [];
  }
}

/** The leaf, followed by the rest of its chain. */
export function parseChain(text: string, object: string): [X509Certificate, ...X509Certificate[]] {
  const [first, ...rest] = parseCertificates(text, object);
  if (first !== undefined) return [first, ...rest];
  const remedy = 'Check that it starts with -----BEGIN CERTIFICATE-----.';
  throw invalidCertificate(object, 'it holds no certificate in PEM', remedy);
}

export function isSameLeaf(a: string | undefined, b: string | undefined): boolean {
  const [[first], [second]] = [tryParseCertificates(a), tryParseCertificates(b)];
  return first !== undefined && second !== undefined && isSameCertificate(first, second);
}

/** The text's first certificate, if this authority issued it. */
export function leafIssuedBy(text: string, authority: X509Certificate): X509Certificate | undefined {
  const [leaf] = tryParseCertificates(text);
  return leaf && isIssuedBy(leaf, authority) ? leaf : undefined;
}

const forms = new Map<string, PrivateKey['form']>([
  ['RSA PRIVATE KEY', 'pkcs1'],
  ['EC PRIVATE KEY', 'sec1'],
  ['PRIVATE KEY', 'pkcs8'],
]);

export function parseKey(text: string, object: string): PrivateKey {
  const remedy = 'Decrypt it with openssl pkey, into a file that only you can read.';
  if (/BEGIN ENCRYPTED PRIVATE KEY|Proc-Type: 4,ENCRYPTED/.test(text))
    throw invalidCertificate(object, 'the key is encrypted', remedy);
  for (const { label, body } of pemBlocks(text)) {
    const form = forms.get(label);
    if (form === undefined) continue;
    try {
      return { key: createPrivateKey({ key: Buffer.from(body, 'base64'), format: 'der', type: form }), form };
    } catch {
      throw invalidCertificate(object, 'it holds a damaged key', 'Restore it from a copy.');
    }
  }
  throw invalidCertificate(object, 'it holds no private key in PEM', 'Give a key in PKCS#1, PKCS#8 or SEC1.');
}

export function keyToPem({ key, form }: PrivateKey): string {
  return key.export({ type: form, format: 'pem' }).toString();
}

export function toPem(certificates: readonly X509Certificate[]): string {
  return certificates.map(String).join('');
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString('base64');
}

export function fromBase64(encoded = ''): string {
  return Buffer.from(encoded, 'base64').toString();
}
