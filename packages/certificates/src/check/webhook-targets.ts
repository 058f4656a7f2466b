// The certificates behind the Services that the API server calls: webhooks, APIServices and CRD conversions.
import type { X509Certificate } from 'node:crypto';
import { asWorkload, BelayError, labelOf, type KubeObject } from '@belay/core';
import { objectId, referencedConfig, serviceSpec } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { probe } from '../cluster/tls-probe.ts';
import type { ClusterPem } from '../inventory/cluster-pems.ts';
import { managerOf } from '../inventory/managers.ts';
import type { ServiceAddress } from '../schema/notation.ts';
import { parseKey } from '../x509/pem.ts';
import { dataEntriesOf } from './data-targets.ts';
import type { CertificateFinding, CheckTarget } from './report.ts';
import { canServe, webhookFindings } from './webhook-rules.ts';

interface PresentedChain {
  readonly where: string;
  readonly chain: readonly X509Certificate[];
}

interface ServiceCertificates {
  /** What the Service's pods present. */
  readonly served: readonly PresentedChain[];
  /** If no pod answers: the key pairs that the pods mount, one of which they should serve. */
  readonly mounted: readonly PresentedChain[];
}

/** The certificate behind each client's Service. `secrets` are all that its pods may mount. */
export async function webhookTargets(
  session: ClusterSession,
  clients: readonly ClusterPem[],
  secrets: readonly KubeObject[],
): Promise<CheckTarget[]> {
  const byAddress = new Map<string, Promise<ServiceCertificates>>();
  const targets = clients.map(async ({ name, object, pem: bundle, host = '', service }) => {
    if (service === undefined) return [];
    const address = `${host}:${service.port}`;
    const found = byAddress.get(address) ?? certificatesBehind(session, service, secrets);
    byAddress.set(address, found);
    const { served, mounted } = await found;
    const findingsOf = ({ chain }: PresentedChain): CertificateFinding[] =>
      webhookFindings(chain, host, bundle);
    const likeliest = mounted.toSorted((a, b) => findingsOf(a).length - findingsOf(b).length).slice(0, 1);
    return [...served, ...likeliest].map((presented) => ({
      name: `${name} calls ${presented.where}`,
      managedBy: managerOf(object)?.name,
      pem: () => String(presented.chain[0]),
      findings: findingsOf(presented),
    }));
  });
  return (await Promise.all(targets)).flat();
}

async function certificatesBehind(
  session: ClusterSession,
  address: ServiceAddress,
  secrets: readonly KubeObject[],
): Promise<ServiceCertificates> {
  const where = `Service ${address.namespace}/${address.service}`;
  const warnIfRefused = <T>(error: unknown): T[] => {
    if (BelayError.from(error).code !== 'ApiRefused') throw error;
    session.warn(`what is behind ${where} was not fully looked at: ${BelayError.from(error).reason}`);
    return [];
  };
  const results = await probe(session, address).catch(warnIfRefused<never>);
  const served = results.flatMap((found) =>
    found.certificate ? { where, chain: [found.certificate, ...found.chain] } : [],
  );
  if (served.length > 0) return { served, mounted: [] };
  const ids = await configBehind(session, address).catch(warnIfRefused<string>);
  const mounted = secrets
    .filter((secret) => ids.includes(objectId(secret)))
    .flatMap((secret) =>
      servableChains(secret).map((chain) => ({ where: `${where} (${objectId(secret)})`, chain })),
    );
  return { served, mounted };
}

/** The Secrets and ConfigMaps of the pods that a Service selects, or would select once they run. */
async function configBehind(
  session: ClusterSession,
  { namespace, service }: ServiceAddress,
): Promise<string[]> {
  const spec = serviceSpec(await session.find('Service', namespace, service));
  const selector = Object.entries(spec.selector ?? {});
  if (selector.length === 0) return [];
  return (await session.workloadsAndPods(namespace)).flatMap((object) => {
    const pod = asWorkload(object).spec?.template ?? object;
    return selector.every(([key, value]) => labelOf(pod, key) === value) ? [...referencedConfig(object)] : [];
  });
}

/** The chains in a Secret that also has their keys. An authority's counts only if there is no other. */
function servableChains(secret: KubeObject): (readonly X509Certificate[])[] {
  const entries = dataEntriesOf(secret);
  const keys = entries.flatMap(({ text }) => {
    try {
      return parseKey(text, '').key;
    } catch {
      return [];
    }
  });
  const chains = entries
    .map(({ certificates }) => certificates)
    .filter(([leaf]) => leaf && canServe(leaf) && keys.some((key) => leaf.checkPrivateKey(key)));
  return chains.some(([leaf]) => !leaf?.ca) ? chains.filter(([leaf]) => !leaf?.ca) : chains;
}
