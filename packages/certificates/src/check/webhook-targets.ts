// The certificates behind the Services that the API server calls: webhooks, APIServices and CRD conversions.
import type { X509Certificate } from 'node:crypto';
import { BelayError, objectAt, pairsAt, type JsonObject } from '@belay/core';
import { identify, readBy, workloadKinds } from '../cluster/objects.ts';
import type { Site } from '../cluster/session.ts';
import { look } from '../cluster/tls-probe.ts';
import type { ServiceAddress, Store } from '../inventory/cluster-pems.ts';
import { managerOf } from '../inventory/managers.ts';
import { keyIn } from '../x509/pem.ts';
import { dataEntriesOf } from './data-targets.ts';
import type { Finding, Specimen } from './report.ts';
import { canServe, misfits } from './webhook-rules.ts';

interface Presented {
  readonly where: string;
  readonly chain: readonly X509Certificate[];
}

interface Backend {
  /** What its pods show. */
  readonly served: readonly Presented[];
  /** When they show nothing: the certificates that they mount with a key, of which one is theirs to serve. */
  readonly mounted: readonly Presented[];
}

/** A row for the certificate behind each caller's Service. `secrets` are all that its pods may mount. */
export async function webhookSpecimens(
  site: Site,
  callers: readonly Store[],
  secrets: readonly JsonObject[],
): Promise<Specimen[]> {
  const backends = new Map<string, Promise<Backend>>();
  const rows = callers.map(async ({ name, object, pem: bundle, host = '', service }): Promise<Specimen[]> => {
    if (service === undefined) return [];
    const id = `${host}:${service.port}`;
    const backend = backends.get(id) ?? backendOf(site, service, secrets);
    backends.set(id, backend);
    const { served, mounted } = await backend;
    const judged = (all: readonly Presented[]): (Presented & { findings: Finding[] })[] =>
      all.map((found) => ({ ...found, findings: misfits(found.chain, { host, bundle }) }));
    const likeliest = judged(mounted)
      .toSorted((a, b) => a.findings.length - b.findings.length)
      .slice(0, 1);
    return [...judged(served), ...likeliest].map(({ where, chain, findings }) => ({
      name: `${name} calls ${where}`,
      managedBy: managerOf(object)?.name,
      pem: () => String(chain[0]),
      findings,
    }));
  });
  return (await Promise.all(rows)).flat();
}

async function backendOf(
  site: Site,
  address: ServiceAddress,
  secrets: readonly JsonObject[],
): Promise<Backend> {
  const { namespace, service } = address;
  const where = `Service ${namespace}/${service}`;
  const unlessRefused = <T>(error: unknown): T[] => {
    if (BelayError.from(error).code !== 'ApiRefused') throw error;
    site.patience.warn(`what is behind ${where} was not fully looked at: ${BelayError.from(error).reason}`);
    return [];
  };
  const sightings = await look(site, address).catch(unlessRefused<never>);
  const served = sightings.flatMap((found) =>
    found.certificate ? { where, chain: [found.certificate, ...found.chain] } : [],
  );
  if (served.length > 0) return { served, mounted: [] };
  const read = await readBehind(site, address).catch(unlessRefused<string>);
  const mounted = secrets
    .filter((secret) => read.includes(identify(secret)))
    .flatMap((secret) =>
      pairsIn(secret).map((chain) => ({ where: `${where} (${identify(secret)})`, chain })),
    );
  return { served, mounted };
}

/** The Secrets and ConfigMaps of the pods that a Service selects, or would once they run. */
async function readBehind(site: Site, { namespace, service }: ServiceAddress): Promise<string[]> {
  const selector = pairsAt(await site.find('Service', namespace, service), 'spec', 'selector');
  if (selector.length === 0) return [];
  const objects = await Promise.all([...workloadKinds, 'Pod'].map((kind) => site.list(kind, namespace)));
  return objects.flat().flatMap((object) => {
    const labels = pairsAt(objectAt(object, 'spec', 'template') ?? object, 'metadata', 'labels');
    return selector.every((pair) => labels.includes(pair)) ? [...readBy(object)] : [];
  });
}

/** The chains in a Secret that it also has the key of. An authority's counts only where there is no other. */
function pairsIn(secret: JsonObject): (readonly X509Certificate[])[] {
  const entries = dataEntriesOf(secret);
  const keys = entries.flatMap(({ text }) => {
    try {
      return keyIn(text, '').key;
    } catch {
      return [];
    }
  });
  const chains = entries
    .map(({ certificates }) => certificates)
    .filter(([leaf]) => leaf && canServe(leaf) && keys.some((key) => leaf.checkPrivateKey(key)));
  return chains.some(([leaf]) => !leaf?.ca) ? chains.filter(([leaf]) => !leaf?.ca) : chains;
}
