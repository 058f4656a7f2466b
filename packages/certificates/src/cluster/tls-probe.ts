import { X509Certificate } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect, type ConnectionOptions, type DetailedPeerCertificate } from 'node:tls';
import {
  BelayError,
  listAt,
  messageOf,
  numberAt,
  pairsAt,
  textAt,
  valueAt,
  type JsonObject,
} from '@belay/core';
import type { Address } from '../schema/notation.ts';
import type { Site } from './session.ts';

/** What one server showed, or why it showed nothing. */
export type Sighting = { readonly where: string } &
  /** `chain` is what came with it. */
  (
    | { readonly certificate: X509Certificate; readonly chain: readonly X509Certificate[] }
    | { readonly certificate?: undefined; readonly trouble: string }
  );

const handshakeTimeout = 5000;
/** A load balancer may have several servers behind one address. */
const looksPerAddress = 3;

/** Fresh TLS connections to every server behind an address: each IP of a name, or each pod of a Service. */
export async function look(site: Site, address: Address): Promise<Sighting[]> {
  return 'host' in address ? lookAtHost(address.host, address.port) : lookAtService(site, address);
}

/** Undefined where only a proxy can reach it, or it does not use TLS. */
export async function lookAtApiServer({ cluster }: Site): Promise<Sighting | undefined> {
  const { server, proxy, serverName } = cluster.access.endpoint;
  const { protocol, hostname, port } = new URL(server);
  if (proxy !== undefined || protocol !== 'https:') return undefined;
  return (await lookAtHost(hostname.replace(/^\[|\]$/g, ''), Number(port || 443), serverName))[0];
}

async function lookAtHost(host: string, port: number, name = host): Promise<Sighting[]> {
  const where = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const addresses = await lookup(host, { all: true }).catch(() => []);
  if (addresses.length === 0) return [{ where, trouble: 'the name does not resolve' }];
  const servername = isIP(name) ? undefined : name;
  const sightings = await Promise.all(
    addresses.flatMap(({ address }) =>
      Array.from({ length: looksPerAddress }, () =>
        handshake(address === host ? where : `${where} (${address})`, async () => ({
          host: address,
          port,
          servername,
        })),
      ),
    ),
  );
  // A name may also have addresses that this machine cannot use.
  const answered = sightings.filter(({ certificate }) => certificate);
  return answered.length > 0 ? answered : sightings;
}

async function lookAtService(
  site: Site,
  { namespace, service, port }: Exclude<Address, { host: string }>,
): Promise<Sighting[]> {
  const where = `service/${namespace}/${service}:${port}`;
  const found = await site.find('Service', namespace, service);
  const offered = listAt(found, 'spec', 'ports').find((entry) =>
    [textAt(entry, 'name'), String(numberAt(entry, 'port'))].includes(port),
  );
  const selector = pairsAt(found, 'spec', 'selector');
  if (offered === undefined)
    return [{ where, trouble: found ? 'the Service has no such port' : 'there is no such Service' }];
  if (selector.length === 0)
    return [{ where, trouble: 'the Service has no selector, so its pods are unknown' }];
  const labelSelector = selector.join();
  const pods = (await site.list('Pod', namespace, { labelSelector })).filter(
    (pod) =>
      !textAt(pod, 'metadata', 'deletionTimestamp') &&
      !/Succeeded|Failed/.test(textAt(pod, 'status', 'phase') ?? ''),
  );
  if (pods.length === 0) return [{ where, trouble: 'the Service has no pods' }];
  const collection = await site.all('Pod', namespace);
  const sightings: Sighting[] = [];
  for (const pod of pods) {
    const name = textAt(pod, 'metadata', 'name') ?? '';
    const target = portOf(pod, valueAt(offered, 'targetPort'));
    sightings.push(
      await handshake(`${where} (pod ${name})`, async (signal) => ({
        socket: await site.cluster.client.portForward({ ...collection, name }, target, { signal }),
        servername: `${service}.${namespace}.svc`,
      })),
    );
  }
  return sightings;
}

function portOf(pod: JsonObject, target: unknown): number {
  const ports = listAt(pod, 'spec', 'containers').flatMap((container) => listAt(container, 'ports'));
  return (
    numberAt(
      ports.find((port) => textAt(port, 'name') === target),
      'containerPort',
    ) ?? Number(target)
  );
}

/** A root is its own issuer, and a server that showed nothing gives an empty object. */
function chainOf(peer: Partial<DetailedPeerCertificate>): X509Certificate[] {
  const links = new Set<Partial<DetailedPeerCertificate>>();
  for (let link: typeof peer | undefined = peer; link && !links.has(link); link = link.issuerCertificate)
    links.add(link);
  return [...links].flatMap(({ raw }) => (raw ? new X509Certificate(raw) : []));
}

/** Nothing is sent and nothing is trusted: the certificate is only looked at. */
async function handshake(
  where: string,
  route: (signal: AbortSignal) => Promise<ConnectionOptions>,
): Promise<Sighting> {
  const signal = AbortSignal.timeout(handshakeTimeout);
  try {
    const options = await route(signal);
    const socket = connect({ ...options, rejectUnauthorized: false }).on('error', () => {});
    try {
      await once(socket, 'secureConnect', { signal });
      const [certificate, ...chain] = chainOf(socket.getPeerCertificate(true));
      return certificate ? { where, certificate, chain } : { where, trouble: 'it showed no certificate' };
    } finally {
      socket.destroy();
      options.socket?.destroy();
    }
  } catch (error) {
    if (error instanceof BelayError && error.code === 'ApiRefused') throw error;
    return { where, trouble: signal.aborted ? 'it did not answer' : messageOf(error) };
  }
}
