// Decides the plan's sections for the folders of a kubeadm cluster's control-plane nodes. Pure.
import { createPublicKey, type X509Certificate } from 'node:crypto';
import { basename, join } from 'node:path';
import { invalidCertificate } from '../errors.ts';
import { clusterAuthorities, isRenewedByKubelet } from '../files/kubeconfig-file.ts';
import type { AuthorityEntry, CertificateEntry } from '../schema/schema.ts';
import { isAuthority, isIssuedBy, isSameAuthority } from '../x509/certificate.ts';
import { parseChain, parseKey } from '../x509/pem.ts';
import { signsWith, verifiesWith } from '../x509/signing-key.ts';
import { missingKey, type Discovery, type Unplaced } from './discovery.ts';
import type { KubeadmFolder } from './kubeadm-folder.ts';

/** A `.crt` file, and the `.key` beside it. */
interface KeyPair {
  readonly from: KubeadmFolder;
  /** As kubeadm calls it, such as `etcd-peer`. */
  readonly name: string;
  readonly certificate: X509Certificate;
  readonly certFile: string;
  readonly keyFile: string;
  readonly hasKey: boolean;
}

const sameCluster = 'Give only the folders of one cluster, as they are on its nodes now.';

export function discoverKubeadm(folders: readonly KubeadmFolder[]): Discovery {
  const unplaced: Unplaced[] = [];
  const pairs = folders.flatMap(keyPairsIn);
  const copies = pairs.filter(({ certificate }) => isAuthority(certificate));
  const issuers = distinctAuthorities(copies);
  const authorities = issuers.map((own): AuthorityEntry => {
    const { name, certificate, certFile, keyFile } = own;
    if (!own.hasKey) unplaced.push(missingKey(name, keyFile));
    const trustedBy = [
      ...(name === 'ca' ? [{ kubeconfig: true }] : []),
      ...copies
        .filter((copy) => copy !== own && isSameAuthority(copy.certificate, certificate))
        .map((copy) => ({ file: copy.certFile })),
      ...folders
        .flatMap(({ kubeconfigs }) => kubeconfigs)
        .filter((kubeconfig) => clusterAuthorities(kubeconfig, [certificate]).length > 0)
        .map(({ file }) => ({ file })),
    ];
    return { name, certFile, keyFile, ...(trustedBy.length > 0 && { trustedBy }) };
  });

  const certificates: CertificateEntry[] = [];
  for (const { from, name, certificate, certFile, keyFile, hasKey } of pairs.filter(
    (pair) => !copies.includes(pair),
  )) {
    const authority = issuers.find((issuer) => isIssuedBy(certificate, issuer.certificate))?.name;
    if (authority !== undefined && hasKey) {
      const servedAt = name === 'apiserver' && from.endpoint ? { servedAt: [from.endpoint] } : {};
      certificates.push({
        name: folders.length > 1 ? `${from.node.name}/${name}` : name,
        authority,
        certFile,
        keyFile,
        ...servedAt,
      });
    } else
      unplaced.push({
        where: certFile,
        reason: hasKey ? 'no authority in the folder issued it' : `there is no ${keyFile}`,
      });
  }

  const serviceAccountKey = serviceAccountKeyOf(folders);
  const placed = [
    ...pairs.flatMap(({ certFile, keyFile }) => [certFile, keyFile]),
    ...Object.values(serviceAccountKey ?? {}).flatMap((places) => places.map(({ file }) => file)),
  ];
  for (const folder of folders) unplaced.push(...leftOver(folder, placed, issuers));
  const controlPlaneNodes = folders.map(({ node }) => node);
  return { authorities, certificates, serviceAccountKey, controlPlaneNodes, files: [], unplaced };
}

function keyPairsIn(from: KubeadmFolder): KeyPair[] {
  return [...from.pki].flatMap(([path, { file: certFile, pem }]) => {
    if (!path.endsWith('.crt')) return [];
    const [stem, keyFile] = [path.slice(0, -4), `${certFile.slice(0, -4)}.key`];
    const [chain, keyPem] = [parseChain(pem, certFile), from.pki.get(`${stem}.key`)?.pem];
    const key = keyPem === undefined ? undefined : parseKey(keyPem, keyFile).key;
    const certificate = key ? chain.find((found) => found.checkPrivateKey(key)) : chain[0];
    if (certificate === undefined)
      throw invalidCertificate(keyFile, `it is not the key of ${certFile}`, 'Put its own key there.');
    return {
      from,
      name: stem.replaceAll('/', '-'),
      certificate,
      certFile,
      keyFile,
      hasKey: key !== undefined,
    };
  });
}

/** Of each authority's copies, the first that has its key. */
function distinctAuthorities(copies: readonly KeyPair[]): KeyPair[] {
  const distinct: KeyPair[] = [];
  for (const copy of copies.toSorted((a, b) => Number(b.hasKey) - Number(a.hasKey))) {
    if (distinct.some(({ certificate }) => isSameAuthority(certificate, copy.certificate))) continue;
    const other = distinct.find(({ name }) => name === copy.name);
    if (other)
      throw invalidCertificate(copy.certFile, `it is another authority than ${other.certFile}`, sameCluster);
    distinct.push(copy);
  }
  return distinct;
}

function serviceAccountKeyOf(folders: readonly KubeadmFolder[]): Discovery['serviceAccountKey'] {
  const [signers = [], verifiers = []] = ['sa.key', 'sa.pub'].map((name) =>
    folders.flatMap(({ pki }) => pki.get(name) ?? []),
  );
  const [first] = signers;
  if (first === undefined || signers.length + verifiers.length < folders.length * 2) return undefined;
  const key = createPublicKey(parseKey(first.pem, first.file).key);
  const other =
    signers.find(({ pem }) => !signsWith(pem, key)) ?? verifiers.find(({ pem }) => !verifiesWith(pem, key));
  if (other) throw invalidCertificate(other.file, `it does not hold the key in ${first.file}`, sameCluster);
  return {
    signers: signers.map(({ file }) => ({ file })),
    verifiers: verifiers.map(({ file }) => ({ file })),
  };
}

/** What a folder has that the plan does not renew, and what a control-plane node should have but it lacks. */
function leftOver(
  { node, pki, kubeconfigs }: KubeadmFolder,
  placed: readonly (string | undefined)[],
  issuers: readonly KeyPair[],
): Unplaced[] {
  const authorities = issuers.map(({ certificate }) => certificate);
  const present = [
    ...kubeconfigs.map(({ file }) => basename(file)),
    ...[...pki.keys()].map((path) => join('pki', path)),
  ];
  const expected = ['admin.conf', 'controller-manager.conf', 'scheduler.conf', 'pki/sa.key', 'pki/sa.pub'];
  return [
    ...expected
      .filter((name) => !present.includes(name))
      .map((name) => ({
        where: join(node.folder, name),
        reason: 'a control-plane node has this file, but it was not found',
      })),
    ...[...pki.values()]
      .filter(({ file }) => !placed.includes(file))
      .map(({ file }) => ({ where: file, reason: 'it is not one of a pair of .crt and .key files' })),
    ...kubeconfigs.flatMap((kubeconfig) => {
      const { file, users } = kubeconfig;
      if (clusterAuthorities(kubeconfig, authorities).length === 0)
        return { where: file, reason: 'it trusts no authority in the folder' };
      return users.flatMap(({ name, certificate }) => {
        const where = `the client certificate of ${name} in ${file}`;
        if (certificate.file && !isRenewedByKubelet(certificate))
          return { where, reason: `it is not embedded, but in ${certificate.file}` };
        const [leaf] = certificate.embedded === undefined ? [] : parseChain(certificate.embedded, where);
        const isForeign = leaf && !authorities.some((authority) => isIssuedBy(leaf, authority));
        return isForeign ? { where, reason: 'no authority in the folder issued it' } : [];
      });
    }),
  ];
}
