import type { X509Certificate } from 'node:crypto';
import { BelayError, textAt, type JsonObject } from '@belay/core';
import { identify, isCarrier } from '../cluster/objects.ts';
import type { Site } from '../cluster/session.ts';
import { caBundles, tlsSecrets } from '../inventory/cluster-pems.ts';
import { describePlace, type Place } from '../inventory/locations.ts';
import { managerOf, providerOf } from '../inventory/managers.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import { isIssuedBy, isSame } from '../x509/certificate.ts';
import { carries } from '../x509/embedded.ts';
import { blocksIn } from '../x509/pem.ts';

function refusal(object: string, owner: string, evidence: string): BelayError {
  return new BelayError('RotationRefused', `${owner} manages it (${evidence}), and would undo a rotation`, {
    object,
    remedy: `Renew it through ${owner}, and take it out of the plan.`,
  });
}

/** Refuses if something else renews what is in one of these places. */
export async function refuseForeign(site: Site, places: readonly Place[], holdings: Holdings): Promise<void> {
  const stores = [...(await tlsSecrets(site)), ...(await caBundles(site))];
  for (const place of places) {
    const pem = holdings.at(place) ?? '';
    const [first] = blocksIn(pem);
    // An authority may also be in bundles that others look after, and that is no claim on it.
    const copies = stores.filter(
      (store) => store.key !== undefined && first && blocksIn(store.pem)[0]?.body === first.body,
    );
    const rendered = 'file' in place ? [] : await liveCarriers(site, place.component, pem, holdings);
    const bundles = 'file' in place ? [] : renderedBundles(holdings.objectsOf(place.component), pem, stores);
    for (const object of [...copies.map((store) => store.object), ...rendered, ...bundles]) {
      const manager = managerOf(object);
      if (manager?.renews)
        throw refusal(describePlace(place), manager.name, `see ${identify(object).replace(' /', ' ')}`);
    }
    const request =
      'component' in place && pem === '' && holdings.objectsOf(place.component).find(isCertManagers);
    if (request)
      throw refusal(
        describePlace(place),
        'cert-manager',
        `the chart has the Certificate ${textAt(request, 'metadata', 'name')}`,
      );
  }
}

/** Refuses to change what a managed control plane serves, or the authority behind that. */
export async function refuseProviders(
  site: Site,
  changing: readonly X509Certificate[],
  served: X509Certificate | undefined,
): Promise<void> {
  if (served === undefined || !changing.some((found) => isSame(found, served) || isIssuedBy(served, found)))
    return;
  const { client, access } = site.cluster;
  const version = await site.ask((calls) => client.request({ ...calls, path: '/version' }));
  const provider = providerOf(access.endpoint.server, textAt(version, 'gitVersion'));
  if (provider !== undefined)
    throw refusal("the API server's certificate", provider, 'it runs this control plane');
}

async function liveCarriers(
  site: Site,
  component: string,
  pem: string,
  holdings: Holdings,
): Promise<JsonObject[]> {
  const { namespace } = holdings.release(component);
  const rendered = holdings
    .objectsOf(component)
    .filter((object) => isCarrier(object) && carries(object, pem));
  const live = rendered.map((object) =>
    site.find(
      textAt(object, 'kind') ?? '',
      textAt(object, 'metadata', 'namespace') || namespace,
      textAt(object, 'metadata', 'name') ?? '',
    ),
  );
  return (await Promise.all(live)).filter((object) => object !== undefined);
}

function renderedBundles(
  rendered: readonly JsonObject[],
  pem: string,
  stores: readonly { object: JsonObject }[],
): JsonObject[] {
  const ids = new Set(
    rendered.filter((object) => !isCarrier(object) && carries(object, pem)).map((object) => identify(object)),
  );
  return stores.map(({ object }) => object).filter((object) => ids.has(identify(object)));
}

function isCertManagers(object: JsonObject): boolean {
  return object.kind === 'Certificate' && (textAt(object, 'apiVersion') ?? '').startsWith('cert-manager.io/');
}
