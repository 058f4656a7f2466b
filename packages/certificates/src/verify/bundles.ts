// Evidence from the cluster that a change of trust has arrived.
import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { BelayError } from '@belay/core';
import { hasStatus, KubeClient } from '@belay/kube';
import { listOf } from '../cluster/objects.ts';
import type { Site } from '../cluster/session.ts';
import { withClient } from '../files/admin-kubeconfig.ts';
import { caBundles, rootBundles, tlsSecrets, type Store } from '../inventory/cluster-pems.ts';
import type { PemPair } from '../rotation/journal.ts';
import type { Succession } from '../rotation/phase.ts';
import { isIssuedBy, isSame, isSameAuthority, type BundleEdit } from '../x509/certificate.ts';
import { soundIn } from '../x509/pem.ts';

/** Those that hold this authority, and not as the edit would leave it. */
function behind(stores: readonly Store[], { old, next }: Succession, { drop }: BundleEdit): Store[] {
  return stores.filter((store) => {
    const held = soundIn(store.pem);
    const hasOld = held.some((found) => isSameAuthority(found, old) && !isSame(found, next));
    return hasOld && (drop !== undefined || !held.some((found) => isSame(found, next)));
  });
}

function some(stores: readonly Store[]): string {
  return listOf(stores.map(({ name }) => name));
}

export async function podsTrust(site: Site, { old }: Succession): Promise<boolean> {
  return (await rootBundles(site)).some((store) =>
    soundIn(store.pem).some((held) => isSameAuthority(held, old)),
  );
}

export function awaitRootBundles(
  site: Site,
  succession: Succession,
  edit: BundleEdit,
  milliseconds: number,
): Promise<void> {
  const remedy =
    "Give the controller manager's --root-ca-file the bundle, by 'trustedBy' or a hook, and have it restarted.";
  return site.until(
    async () => {
      const stale = behind(await rootBundles(site), succession, edit);
      return stale.length === 0 ? undefined : `the new bundle has not reached ${some(stale)}`;
    },
    { milliseconds, remedy },
  );
}

/**
 * The API server's own bundles. One that it checks a new leaf against has to have the new authority before
 * that is served, and to lose the old one at the end. Any other is only named, since the plan may rightly have nothing to do with it.
 */
export async function awaitCaBundles(
  site: Site,
  {
    succession,
    edit,
    leaves,
  }: { succession: Succession; edit: BundleEdit; leaves: readonly X509Certificate[] },
  milliseconds: number,
): Promise<void> {
  const isAtRisk = ({ host = '' }: Store): boolean =>
    !isSameAuthority(succession.old, succession.next) &&
    leaves.some((leaf) => (isIP(host) ? leaf.checkIP(host) : host && leaf.checkHost(host)));
  let stale: Store[] = [];
  await site.until(
    async () => {
      stale = behind(await caBundles(site), succession, edit);
      return stale.some(isAtRisk)
        ? `${some(stale.filter(isAtRisk))} ${edit.drop ? 'still trusts the old authority' : 'would reject the new certificate'}`
        : undefined;
    },
    { milliseconds, remedy: "Add its caBundle to 'trustedBy', or have a hook set it." },
  );
  if (stale.length > 0)
    site.patience.warn(`the old authority is still in ${some(stale)}, which the plan does not deliver to`);
}

export async function warnOfStrays(site: Site, { old }: Succession): Promise<void> {
  const strays = (await tlsSecrets(site)).filter((store) =>
    soundIn(store.pem)
      .slice(0, 1)
      .some((leaf) => !leaf.ca && isIssuedBy(leaf, old)),
  );
  if (strays.length > 0)
    site.patience.warn(
      `the old authority issued the certificate in ${some(strays)}, which will no longer be trusted`,
    );
}

/** Whether the API server takes a client certificate, over a connection of its own. Undefined if it did not say. */
export async function accepts(site: Site, pair: PemPair): Promise<boolean | undefined> {
  const access = withClient(
    { ...site.cluster.access, impersonate: undefined, obtainCredential: async () => ({}) },
    pair,
  );
  const client = new KubeClient(access);
  try {
    await client.request({ path: '/api', once: true, silence: 5000, signal: site.signal });
    return true;
  } catch (error) {
    site.signal?.throwIfAborted();
    // It may ask for certificates of known authorities only, and then take this client for an anonymous one.
    if (hasStatus(error, 403)) return !error.reason.includes('system:anonymous');
    return hasStatus(error, 401) || BelayError.from(error).code === 'UntrustedServer' ? false : undefined;
  } finally {
    client.close();
  }
}
