import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { BelayError } from '@belay/core';

const block = /-----BEGIN ([A-Z\d ]+)-----([^]*?)-----END \1-----/g;

export interface PrivateKey {
  readonly key: KeyObject;
  /** How it was written, since a program may read only one form. */
  readonly form: 'pkcs1' | 'pkcs8' | 'sec1';
}

export function invalid(object: string, reason: string, remedy: string): BelayError {
  return new BelayError('InvalidCertificate', reason, { object, remedy });
}

export interface Block {
  readonly label: string;
  /** Its DER bytes in base64. */
  readonly body: string;
}

/** Indentation and line endings do not count. */
export function blocksIn(text: string): Block[] {
  return [...text.matchAll(block)].map(([, label = '', body = '']) => ({
    label,
    body: body.replace(/\s/g, ''),
  }));
}

/** The text with its PEM blocks taken out. Every line keeps its number. */
export function outsideBlocks(text: string): string {
  return text.replace(block, (found) => found.replace(/[^\n]/g, ''));
}

/** Those of a chain or bundle, in order. `object` is what an error calls the text. */
export function certificatesIn(text: string, object: string): X509Certificate[] {
  const blocks = blocksIn(text).filter(({ label }) => label === 'CERTIFICATE');
  try {
    if (blocks.length === text.split('-----BEGIN CERTIFICATE-----').length - 1)
      return blocks.map(({ body }) => new X509Certificate(Buffer.from(body, 'base64')));
  } catch {
    // OpenSSL's words would not help.
  }
  throw invalid(object, 'it holds a damaged certificate', 'Restore it from a copy.');
}

/** None for a damaged text, which vouches for nobody. */
export function soundIn(text = ''): X509Certificate[] {
  try {
    return certificatesIn(text, '');
  } catch {
    return [];
  }
}

/** The first, and the rest of its chain. */
export function chainIn(text: string, object: string): [X509Certificate, ...X509Certificate[]] {
  const [first, ...rest] = certificatesIn(text, object);
  if (first !== undefined) return [first, ...rest];
  throw invalid(
    object,
    'it holds no certificate in PEM',
    'Check that it starts with -----BEGIN CERTIFICATE-----.',
  );
}

const forms = new Map<string, PrivateKey['form']>([
  ['RSA PRIVATE KEY', 'pkcs1'],
  ['EC PRIVATE KEY', 'sec1'],
  ['PRIVATE KEY', 'pkcs8'],
]);

export function keyIn(text: string, object: string): PrivateKey {
  if (/BEGIN ENCRYPTED PRIVATE KEY|Proc-Type: 4,ENCRYPTED/.test(text))
    throw invalid(
      object,
      'the key is encrypted',
      'Decrypt it with openssl pkey, into a file that only you can read.',
    );
  for (const { label, body } of blocksIn(text)) {
    const form = forms.get(label);
    if (form === undefined) continue;
    try {
      return { key: createPrivateKey({ key: Buffer.from(body, 'base64'), format: 'der', type: form }), form };
    } catch {
      throw invalid(object, 'it holds a damaged key', 'Restore it from a copy.');
    }
  }
  throw invalid(object, 'it holds no private key in PEM', 'Give a key in PKCS#1, PKCS#8 or SEC1.');
}

export function spellKey({ key, form }: PrivateKey): string {
  return key.export({ type: form, format: 'pem' }).toString();
}

export function spell(certificates: readonly X509Certificate[]): string {
  return certificates.map(String).join('');
}
