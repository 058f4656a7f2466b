// The kubeconfigs that a plan lists as files under `trustedBy`, such as a scheduler's.
import type { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { listAt, objectAt, readTextFile, textAt, type FieldPath } from '@belay/core';
import { hasAuthority } from '../x509/certificate.ts';
import { tryParseCertificates } from '../x509/pem.ts';
import { readEditableText, realPathOf, replaceFile } from './atomic-file.ts';
import { pemFieldOf, type KubeconfigField } from './kubeconfig-fields.ts';
import { parseDocuments } from './yaml-edit.ts';

interface LoadedField extends KubeconfigField {
  /** Empty when the field is absent, or names a file that is not on this machine. */
  readonly pem: string;
  /** The file that the field names, with links resolved. */
  readonly realPath: string | undefined;
}

export interface KubeconfigUser {
  readonly name: string;
  readonly certificate: LoadedField;
  readonly key: LoadedField;
}

export interface KubeconfigFile {
  /** Its path, as the plan gives it. */
  readonly file: string;
  readonly source: string;
  readonly clusters: readonly { readonly authority: LoadedField }[];
  readonly users: readonly KubeconfigUser[];
}

/** Undefined if the file is missing or is not a kubeconfig. */
export async function readKubeconfigFile(file: string, folder: string): Promise<KubeconfigFile | undefined> {
  const path = resolve(folder, file);
  const text = existsSync(path) ? await readTextFile(path) : '';
  const [root] = /\bclusters["']?\s*:/.test(text) ? parseDocuments(text, file) : [];
  if (!listAt(root, 'clusters').some((entry) => objectAt(entry, 'cluster'))) return undefined;

  const load = async (entry: FieldPath, name: string, isNeeded = true): Promise<LoadedField> => {
    const field = pemFieldOf(root, entry, name);
    const named = field.file && isNeeded ? resolve(dirname(path), field.file) : undefined;
    const pem = field.embedded ?? (named && existsSync(named) ? await readTextFile(named) : '');
    return { ...field, pem, realPath: named && realPathOf(named) };
  };
  const source = await readEditableText(path);
  const clusters = [];
  for (const index of listAt(root, 'clusters').keys())
    clusters.push({ authority: await load(['clusters', index, 'cluster'], 'certificate-authority') });
  const users = [];
  for (const [index, entry] of listAt(root, 'users').entries()) {
    const certificate = await load(['users', index, 'user'], 'client-certificate');
    // A rotation reissues only embedded certificates, so it needs no other's key.
    const key = await load(['users', index, 'user'], 'client-key', certificate.embedded !== undefined);
    users.push({ name: textAt(entry, 'name') ?? '', certificate, key });
  }
  return { file, source, clusters, users };
}

/** The authority fields of the clusters that trust any of these authorities. */
export function clusterAuthorities(
  { clusters }: KubeconfigFile,
  authorities: X509Certificate[],
): LoadedField[] {
  return clusters
    .map(({ authority }) => authority)
    .filter(({ pem }) => hasAuthority(tryParseCertificates(pem), ...authorities));
}

/** Whether a kubeconfig, such as the one that Belay connects with, is one of these under any path. */
export function isAmong(
  path: string | undefined,
  listed: readonly Pick<KubeconfigFile, 'file'>[],
  folder: string,
): boolean {
  return (
    path !== undefined &&
    listed.some(({ file }) => realPathOf(resolve(folder, file)) === realPathOf(resolve(path)))
  );
}

/** Whether a client certificate is in the file in which a kubelet renews its own. */
export function isRenewedByKubelet({ file = '' }: KubeconfigField): boolean {
  return basename(file) === 'kubelet-client-current.pem';
}

/** Keeps the file's mode, unless it gains an embedded key, which makes it private. */
export async function replaceKubeconfig(path: string, text: string, backup: string): Promise<void> {
  const countKeys = (source: string): number =>
    listAt(parseDocuments(source, path)[0], 'users').filter((entry) =>
      textAt(entry, 'user', 'client-key-data'),
    ).length;
  const old = await readEditableText(path);
  const secret = countKeys(text) > countKeys(old);
  if (text !== old) await replaceFile(path, text, { secret, backup });
}
