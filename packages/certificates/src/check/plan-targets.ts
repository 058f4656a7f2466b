import type { X509Certificate } from 'node:crypto';
import { hasStatus } from '@belay/kube';
import type { Site } from '../cluster/session.ts';
import { look, type Sighting } from '../cluster/tls-probe.ts';
import { tlsSecrets } from '../inventory/cluster-pems.ts';
import {
  describePlace,
  holdersOf,
  homesOf,
  signersOf,
  type Home,
  type Place,
} from '../inventory/locations.ts';
import { managerOf } from '../inventory/managers.ts';
import { homesIn, type Holdings } from '../inventory/snapshot.ts';
import { holdingsOf } from '../rotation/run-phase.ts';
import { readAddress } from '../schema/notation.ts';
import type { AuthorityEntry, PkiPlan } from '../schema/schema.ts';
import { notDeployed } from '../verify/deployed.ts';
import { isIssuedBy, isSameAuthority } from '../x509/certificate.ts';
import { blocksIn, invalid, keyIn, soundIn } from '../x509/pem.ts';
import { kubeconfigSpecimens } from './cluster-targets.ts';
import { byServed, type Finding, type Specimen } from './report.ts';

/** An authority's key is not needed, so the check can run where that must not be. */
export async function planSpecimens(site: Site, plan: PkiPlan, folder: string): Promise<Specimen[]> {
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
async function absencesIn(site: Site, plan: PkiPlan, holdings: Holdings): Promise<Map<string, Finding>> {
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
