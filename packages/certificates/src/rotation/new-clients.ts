// Renews the client certificates that are embedded in kubeconfigs.
import { resolve } from 'node:path';
import type { Access } from '@belay/kube';
import { realPathOf } from '../files/atomic-file.ts';
import {
  isRenewedByKubelet,
  readKubeconfigFile,
  type KubeconfigFile,
  type KubeconfigUser,
} from '../files/kubeconfig-file.ts';
import { readKubeconfigs } from '../inventory/snapshot.ts';
import type { ClientRenewal, Journal } from '../phases/journal.ts';
import type { AuthorityEntry } from '../schema/schema.ts';
import { findIssuer, hasKeyFile, readAuthority } from '../x509/authority-files.ts';
import { dayOf, expiryOf } from '../x509/certificate.ts';
import { isSameLeaf, tryParseCertificates } from '../x509/pem.ts';
import { nextClient, type Issuer, type IssuingContext } from './new-certificates.ts';

export interface KubeconfigClient {
  readonly file: string;
  readonly user: KubeconfigUser;
  /** The plan's authority that issued its certificate. */
  readonly authority: AuthorityEntry;
}

/** The clients that a rotation of leaves renews. It warns of any other certificate in these kubeconfigs. */
export async function renewableClients(
  kubeconfigs: readonly KubeconfigFile[],
  { plan, folder, onWarning }: IssuingContext,
): Promise<KubeconfigClient[]> {
  const listed = plan.certificates.flatMap(({ certFile }) =>
    certFile ? realPathOf(resolve(folder, certFile)) : [],
  );
  const clients: KubeconfigClient[] = [];
  for (const { file, users } of kubeconfigs) {
    for (const user of users) {
      const { embedded, pem, realPath = '', file: named = '' } = user.certificate;
      const [leaf] = tryParseCertificates(pem);
      if (!leaf || listed.includes(realPath) || isRenewedByKubelet(user.certificate)) continue;
      const authority = await findIssuer(leaf, plan.authorities, folder);
      const reason = authority ? `list ${named} under 'certificates'` : 'no authority of the plan issued it';
      if (authority && embedded) clients.push({ file, user, authority });
      else
        onWarning(
          `the client certificate of ${user.name} in ${file} is not renewed, and expires on ${dayOf(expiryOf(leaf))}: ${reason}`,
        );
    }
  }
  return clients;
}

/** In a rotation of leaves, Belay's own kubeconfig is renewed if the plan lists it, or a file with the same client. */
export async function nextAdmin(
  access: Access,
  only: readonly string[] | undefined,
  context: IssuingContext,
): Promise<Journal['admin']> {
  const { plan, folder } = context;
  const entry = access.origin?.client;
  const own = entry && (await readKubeconfigFile(entry.file, '.'));
  const user = own?.users.find(({ name }) => name === entry?.name);
  if (own === undefined || user === undefined) return undefined;
  const isListed =
    !only && plan.authorities.some(({ trustedBy }) => trustedBy?.some(({ kubeconfig }) => kubeconfig));
  const isCopy = (await readKubeconfigs(plan, folder))
    .filter(({ file }) => only?.includes(file) ?? true)
    .some(({ users }) =>
      users.some(({ certificate }) => isSameLeaf(certificate.embedded, user.certificate.embedded)),
    );
  const [client] = isListed || isCopy ? await renewableClients([{ ...own, users: [user] }], context) : [];
  if (client === undefined) return undefined;
  if (!hasKeyFile(client.authority, folder)) {
    context.onWarning(
      `the client certificate in ${own.file} is not renewed without ${client.authority.keyFile}`,
    );
    return undefined;
  }
  const authority = await readAuthority(client.authority, folder);
  const issuer = { name: client.authority.name, old: authority.certificate, next: authority };
  const old = { certificate: user.certificate.pem, key: user.key.pem };
  const next = await nextClient({ ...old, owner: 'the kubeconfig' }, issuer, context);
  return next && { old, next };
}

/** Reissues those of these clients that the journal lacks, and that their issuer's old certificate has signed. */
export async function missingClients(
  clients: readonly (Omit<KubeconfigClient, 'authority'> & { readonly issuer: Issuer })[],
  { admin, clients: known = [] }: Journal,
  context: IssuingContext,
): Promise<ClientRenewal[]> {
  const seen = [...known.flatMap(({ old, next }) => [old, next.certificate]), admin?.next.certificate];
  const renewals: ClientRenewal[] = [];
  for (const { file, user, issuer } of clients) {
    const old = user.certificate.embedded;
    if (old === undefined || seen.some((other) => isSameLeaf(other, old))) continue;
    seen.push(old);
    const inUse = { certificate: old, key: user.key.pem || undefined, owner: `${user.name} in ${file}` };
    const isAdmin = admin && isSameLeaf(admin.old.certificate, old);
    const next = isAdmin ? admin.next : await nextClient(inUse, issuer, context);
    if (next !== undefined) renewals.push({ name: file, old, next });
  }
  return renewals;
}
