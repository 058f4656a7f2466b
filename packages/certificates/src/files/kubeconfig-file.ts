// The kubeconfigs that a plan lists as files under `trustedBy`, such as a scheduler's.
import type { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { readTextFile } from '@belay/core';
import type { PemPair } from '../rotation/journal.ts';
import type { Phase, Succession } from '../rotation/phase.ts';
import { editedBundle } from '../x509/bundle.ts';
import { isIssuedBy, isSame, isSameAuthority } from '../x509/certificate.ts';
import { soundIn } from '../x509/pem.ts';
import { readSource, realPathOf } from './atomic-file.ts';
import { embedding, kubeconfigIn, type KubeconfigField } from './kubeconfig-fields.ts';
import { withTexts } from './yaml-edit.ts';

/** A field with its PEM: empty when there is none, or when it is in a file that is not on this machine. */
interface Loaded extends KubeconfigField {
  readonly pem: string;
  /** Where the file that it names really is. */
  readonly realPath: string | undefined;
}

export interface KubeconfigHolder {
  /** As the plan names it. */
  readonly file: string;
  readonly source: string;
  readonly clusters: readonly { readonly name: string; readonly authority: Loaded }[];
  readonly users: readonly { readonly name: string; readonly certificate: Loaded; readonly key: Loaded }[];
}

/** Undefined for a file of any other kind. */
export async function readKubeconfigHolder(
  file: string,
  folder: string,
): Promise<KubeconfigHolder | undefined> {
  const path = resolve(folder, file);
  const kubeconfig = existsSync(path) ? kubeconfigIn(await readTextFile(path), file) : undefined;
  if (kubeconfig === undefined) return undefined;
  const load = async (field: KubeconfigField, isWanted = true): Promise<Loaded> => {
    const named = field.file && isWanted ? resolve(dirname(path), field.file) : undefined;
    const pem = field.embedded ?? (named && existsSync(named) ? await readTextFile(named) : '');
    return { ...field, pem, realPath: named && realPathOf(named) };
  };
  const clusters = kubeconfig.clusters.map(async ({ name, authority }) => ({
    name,
    authority: await load(authority),
  }));
  // A key is of use only beside an embedded certificate, which a rotation reissues.
  const users = kubeconfig.users.map(async ({ name, certificate, key }) => ({
    name,
    certificate: await load(certificate),
    key: await load(key, certificate.embedded !== undefined),
  }));
  const [source, ...loaded] = await Promise.all([
    readSource(path),
    Promise.all(clusters),
    Promise.all(users),
  ]);
  return { file, source, clusters: loaded[0], users: loaded[1] };
}

/** The authorities of those of its clusters that trust one of these. */
export function authoritiesIn(
  { clusters }: KubeconfigHolder,
  editions: readonly X509Certificate[],
): Loaded[] {
  return clusters
    .map(({ authority }) => authority)
    .filter(({ pem }) => soundIn(pem).some((held) => editions.some((one) => isSameAuthority(held, one))));
}

export function usersIssuedBy(
  { users }: KubeconfigHolder,
  authority: X509Certificate,
): KubeconfigHolder['users'] {
  return users.filter(({ certificate }) =>
    soundIn(certificate.pem)
      .slice(0, 1)
      .some((leaf) => isIssuedBy(leaf, authority)),
  );
}

export function isSameLeaf(a: string, b: string): boolean {
  const [[first], [second]] = [soundIn(a), soundIn(b)];
  return first !== undefined && second !== undefined && isSame(first, second);
}

/** Its source after a phase. Clusters and users of other authorities stay as they are. */
export function changedKubeconfig(
  holder: KubeconfigHolder,
  { trust, clients, deliveries }: Phase,
  { succession, folder }: { readonly succession: Succession; readonly folder: string },
): string {
  // A cluster that names a bundle which the rotation writes anyway goes on doing so.
  const bundleFiles = deliveries.flatMap(({ place }) =>
    'file' in place ? realPathOf(resolve(folder, place.file)) : [],
  );
  const bundles = authoritiesIn(holder, [succession.old, succession.next]).flatMap((field) => {
    const isOwn = field.realPath !== undefined && bundleFiles.includes(field.realPath);
    const pem = trust && !isOwn ? editedBundle(field.pem, trust, holder.file) : field.pem;
    return pem === field.pem ? [] : embedding(field, pem);
  });
  const nextOf = (embedded = ''): PemPair | undefined =>
    clients.find(({ old }) => isSameLeaf(old, embedded))?.next;
  const pairs = holder.users.flatMap(({ certificate, key }) => {
    const next = nextOf(certificate.embedded);
    return next ? [...embedding(certificate, next.certificate), ...embedding(key, next.key)] : [];
  });
  return withTexts(holder.source, [...bundles, ...pairs], holder.file);
}
