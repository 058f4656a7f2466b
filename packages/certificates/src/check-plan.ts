import type { X509Certificate } from 'node:crypto';
import { hasStatus } from '@belay/kube';
import { readAddress, type AuthorityEntry, type Plan } from '@belay/upgrade-plan';
import { notDeployed } from './arrival.ts';
import { holdingsOf } from './carry-out.ts';
import { kubeconfigSpecimens } from './check-cluster.ts';
import { isIssuedBy, isSameAuthority } from './facts.ts';
import { byServed, type Finding, type Specimen } from './findings.ts';
import { homesIn, type Holdings } from './holdings.ts';
import { managerOf } from './manager.ts';
import { blocksIn, invalid, keyIn, soundIn } from './pem.ts';
import { describePlace, holdersOf, homesOf, signersOf, type Home, type Place } from './place.ts';
import { look, type Sighting } from './served.ts';
import type { Site } from './site.ts';
import { tlsSecrets } from './stores.ts';

/** An authority's key is not needed, so the check can run where that must not be. */
export async function planSpecimens(site: Site, plan: Plan, folder: string): Promise<Specimen[]> {
  const holdings = await holdingsOf({ site, plan, folder });
  const secrets = await tlsSecrets(site);
  const absences = await absencesIn(site, plan, holdings);
  const specimen = (name: string, { certificate, key }: Home): Specimen => {
    const copy = secrets.find(
      ({ pem }) =>
        blocksIn(pem)[0]?.body === blocksIn(readable(holdings, certificate))[0]?.body && pem !== '',
    );
    const manager = copy && managerOf(copy.object);
    const own = 'file' in certificate ? 'plan (file)' : `plan (Helm release ${certificate.component})`;
    return {
      name,
      managedBy: manager?.renews ? manager.name : own,
      pem: () => textIn(holdings, certificate),
      key: () => holdings.at(key),
      findings: [certificate, key]
        .flatMap((place) => (place && absences.get(describePlace(place))) || [])
        .slice(0, 1),
    };
  };
  const editionsOf = (name: string): X509Certificate[] => {
    const file = plan.authorities.find((entry) => entry.name === name)?.certFile ?? '';
    return soundIn(holdings.at({ file }));
  };

  const specimens = plan.authorities.flatMap((entry): Specimen[] => {
    const named = (place: Place): string => `${entry.name} in ${describePlace(place)}`;
    const editions = editionsOf(entry.name);
    return [
      {
        ...specimen(entry.name, { certificate: { file: entry.certFile } }),
        isBundle: true,
        judge: () => byOwnKey(entry, editions, holdings),
      },
      ...signersOf(entry).map((home) => specimen(named(home.certificate), home)),
      ...holdings.kubeconfigsOf(entry).flatMap(({ file, users }) =>
        users
          .filter(({ certificate }) => certificate.pem)
          .map(({ name, certificate, key }) => ({
            name: `client ${name} in ${file}`,
            managedBy: 'plan (file)',
            pem: () => certificate.pem,
            key: () => key.pem || undefined,
          })),
      ),
      ...holdersOf(entry).map((place) => ({
        ...specimen(named(place), { certificate: place }),
        isBundle: true,
        judge: (): Finding[] => {
          const held = soundIn(textIn(holdings, place));
          const has = held.some((found) =>
            editions.slice(0, 1).some((edition) => isSameAuthority(found, edition)),
          );
          return has
            ? []
            : [{ code: 'untrusted', message: `the bundle lacks the authority in ${entry.certFile}` }];
        },
      })),
    ];
  });
  for (const entry of plan.certificates) {
    const sightings: Sighting[] = [];
    for (const address of (entry.servedAt ?? []).flatMap((text) => readAddress(text) ?? []))
      sightings.push(...(await look(site, address)));
    const judge = (leaf: X509Certificate): Finding[] => [
      ...(editionsOf(entry.authority).some((edition) => isIssuedBy(leaf, edition))
        ? []
        : [{ code: 'untrusted', message: `the authority '${entry.authority}' did not issue it` } as const]),
      ...byServed(leaf, sightings),
    ];
    homesOf(entry).forEach((home, index) => {
      specimens.push({
        ...specimen(index === 0 ? entry.name : `${entry.name} in ${describePlace(home.certificate)}`, home),
        judge,
      });
    });
  }
  const isHolder = plan.authorities.some(({ trustedBy }) => trustedBy?.some(({ kubeconfig }) => kubeconfig));
  return [...specimens, ...(isHolder ? await kubeconfigSpecimens(site) : [])];
}

/** By place, the values that have not reached a live object. */
async function absencesIn(site: Site, plan: Plan, holdings: Holdings): Promise<Map<string, Finding>> {
  const absences = new Map<string, Finding>();
  for (const place of homesIn(plan).flatMap(({ certificate, key }) =>
    key ? [certificate, key] : certificate,
  )) {
    const pem = readable(holdings, place);
    if ('file' in place || blocksIn(pem).length === 0) continue;
    const reason = await notDeployed(site, holdings.release(place.component), pem).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      site.patience.warn(`${error.object} was not looked at, since you may not read it`);
      return undefined;
    });
    const message = `it is in ${describePlace(place)}, but ${reason}`;
    if (reason !== undefined) absences.set(describePlace(place), { code: 'not-deployed', message });
  }
  return absences;
}

function textIn(holdings: Holdings, place: Place): string {
  const pem = holdings.at(place);
  if (pem === undefined)
    throw invalid(describePlace(place), `there is nothing in ${describePlace(place)}`, 'Check the plan.');
  return pem;
}

/** Empty also for a place that cannot be read, which its own row reports. */
function readable(holdings: Holdings, place: Place): string {
  try {
    return holdings.at(place) ?? '';
  } catch {
    return '';
  }
}

function byOwnKey(
  { keyFile }: AuthorityEntry,
  editions: readonly X509Certificate[],
  holdings: Holdings,
): Finding[] {
  const pem = holdings.at({ file: keyFile });
  if (pem === undefined || pem.includes('ENCRYPTED')) return [];
  const { key } = keyIn(pem, keyFile);
  return editions.some((edition) => edition.checkPrivateKey(key))
    ? []
    : [{ code: 'key-mismatch', message: `the key in ${keyFile} does not match` }];
}
