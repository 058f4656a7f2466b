import { readdir, readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import tls from 'node:tls';
import type { StoreVariables } from '../auth/access.ts';

/** Where systems keep their authorities. Only the first of the files that can be read counts. */
export interface StoreLayout {
  readonly files: readonly string[];
  readonly folders: readonly string[];
}

const unixLayout: StoreLayout = {
  files: [
    '/etc/ssl/certs/ca-certificates.crt',
    '/etc/pki/tls/certs/ca-bundle.crt',
    '/etc/ssl/ca-bundle.pem',
    '/etc/pki/tls/cacert.pem',
    '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
    '/etc/ssl/cert.pem',
  ],
  folders: ['/etc/ssl/certs', '/etc/pki/tls/certs'],
};

/** The authorities that a Go program trusts here, and those of `NODE_EXTRA_CA_CERTS`, as one PEM each. */
export async function systemAuthorities(variables: StoreVariables, layout = unixLayout): Promise<string[]> {
  const hasKeychain = process.platform === 'darwin' || process.platform === 'win32';
  const stored = hasKeychain ? keychainAuthorities() : await storedAuthorities(variables, layout);
  const extra = variables.extraFile ? await textOf(variables.extraFile) : undefined;
  return [...new Set([...stored, ...certificatesIn(extra)])];
}

async function storedAuthorities(
  { file, folders }: StoreVariables,
  layout: StoreLayout,
): Promise<readonly string[]> {
  const texts = await Promise.all([
    firstReadable(file ? [file] : layout.files),
    ...(folders ? folders.split(':') : layout.folders).map(textOfFolder),
  ]);
  const found = texts.flatMap(certificatesIn);
  // A slim image has no store at all, and Node's own list stands in for one.
  return found.length > 0 || file || folders ? found : tls.rootCertificates;
}

/** Node can read the store of macOS and Windows from 22.15 on. */
function keychainAuthorities(): string[] {
  const reader: { rootCertificates: readonly string[]; getCACertificates?: (type: 'system') => string[] } =
    tls;
  return [...reader.rootCertificates, ...(reader.getCACertificates?.('system') ?? [])];
}

async function firstReadable(files: readonly string[]): Promise<string | undefined> {
  for (const file of files) {
    const text = await textOf(file);
    if (text !== undefined) return text;
  }
  return undefined;
}

async function textOfFolder(folder: string): Promise<string> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const texts: (string | undefined)[] = [];
  for (const entry of entries) {
    const path = join(folder, entry.name);
    // A link to a neighbour is one of OpenSSL's hashed names, and would only repeat that file.
    if (entry.isSymbolicLink() && !(await readlink(path).catch(() => '')).includes('/')) continue;
    texts.push(await textOf(path));
  }
  return texts.join('\n');
}

/** As in Go, what cannot be read adds no authority and is no error. */
function textOf(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch(() => undefined);
}

/** One by one, because OpenSSL stops reading a bundle at its first damaged certificate. */
export function certificatesIn(text: string | undefined): string[] {
  return text?.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? [];
}
