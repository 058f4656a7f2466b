// Refuses to rotate what cert-manager or a cloud provider renews, since they would undo the rotation.
import { metadataOf, textAt, type BelayError, type JsonObject } from '@belay/core';
import { describeObject, isSecretOrConfigMap, objectId } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { probeApiServer } from '../cluster/tls-probe.ts';
import { refusal } from '../errors.ts';
import { caBundles, tlsSecrets } from '../inventory/cluster-pems.ts';
import {
  authorityLocations,
  describeLocation,
  leafLocations,
  type PemLocation,
} from '../inventory/locations.ts';
import { managerOf, providerOf } from '../inventory/managers.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { AuthorityChange } from '../phases/phase.ts';
import type { CertificateEntry } from '../schema/schema.ts';
import { isIssuedBy, isSameCertificate } from '../x509/certificate.ts';
import { containsPem } from '../x509/embedded.ts';
import { hasSameFirstBlock } from '../x509/pem.ts';

export async function refuseOtherManagers(
  session: ClusterSession,
  leaves: readonly CertificateEntry[],
  change: AuthorityChange | undefined,
  snapshot: PlanSnapshot,
): Promise<void> {
  const pairs = [...leaves.flatMap(leafLocations), ...(change ? authorityLocations(change.entry) : [])];
  const locations = pairs.map(({ certificate }) => certificate);
  if (locations.length > 0) await refuseManagedObjects(session, locations, snapshot);
  const inUse = locations.flatMap((location) => snapshot.leafAt(location) ?? []).filter(({ ca }) => !ca);
  const changing = change ? [...inUse, change.old] : inUse;

  // A cloud provider manages the certificate that its control plane serves, and the authority that issued it.
  const served = (await probeApiServer(session))?.certificate;
  const isChanged =
    served && changing.some((found) => isSameCertificate(found, served) || isIssuedBy(served, found));
  const provider =
    isChanged && providerOf(session.cluster.access.endpoint.server, await session.serverVersion());
  if (provider) throw managed("the API server's certificate", provider, 'it runs this control plane');
}

async function refuseManagedObjects(
  session: ClusterSession,
  locations: readonly PemLocation[],
  snapshot: PlanSnapshot,
): Promise<void> {
  const [secrets, bundles] = [await tlsSecrets(session), await caBundles(session)];
  for (const location of locations) {
    const pem = snapshot.pemAt(location) ?? '';
    const rendered = 'file' in location ? [] : snapshot.objectsOf(location.component);
    const holding = rendered.filter((object) => containsPem(object, pem));
    const { namespace = '' } = 'file' in location ? {} : snapshot.release(location.component);
    const config = await Promise.all(
      holding.filter(isSecretOrConfigMap).map((object) => session.findLive(object, namespace)),
    );
    // Another manager's bundle may include the authority without owning it, so only the chart's own bundles count.
    const ids = holding.map((object) => objectId(object));
    const copies = [
      ...secrets.filter((secret) => hasSameFirstBlock(secret.pem, pem)).map(({ object }) => object),
      ...config.filter((object) => object !== undefined),
      ...bundles.map(({ object }) => object).filter((object) => ids.includes(objectId(object))),
    ];
    for (const object of copies) {
      const manager = managerOf(object);
      if (manager?.renews)
        throw managed(describeLocation(location), manager.name, `see ${describeObject(object)}`);
    }
    const request = pem === '' && rendered.find(isCertManagerCertificate);
    if (request) {
      const evidence = `the chart has the Certificate ${metadataOf(request).name}`;
      throw managed(describeLocation(location), 'cert-manager', evidence);
    }
  }
}

function isCertManagerCertificate(object: JsonObject): boolean {
  return object.kind === 'Certificate' && (textAt(object, 'apiVersion') ?? '').startsWith('cert-manager.io/');
}

function managed(object: string, manager: string, evidence: string): BelayError {
  const remedy = `Renew it through ${manager}, and take it out of the plan.`;
  return refusal(object, `${manager} manages it (${evidence}), and would undo a rotation`, remedy);
}
