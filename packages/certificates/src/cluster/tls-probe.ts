import { X509Certificate } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect, type ConnectionOptions, type DetailedPeerCertificate } from 'node:tls';
import { asPod, BelayError, messageOf, pairsAt, valueAt, type Pod } from '@belay/core';
import type { ServerAddress, ServiceAddress } from '../schema/notation.ts';
import { serviceSpec } from './objects.ts';
import type { ClusterSession } from './session.ts';

/** The certificate that one server presented, with the rest of its chain, or why it presented none. */
export type ProbeResult = { readonly where: string } & (
  | { readonly certificate: X509Certificate; readonly chain: readonly X509Certificate[] }
  | { readonly certificate?: undefined; readonly failure: string }
);

const handshakeTimeout = 5000;
/** A load balancer may have several servers behind one address. */
const probesPerAddress = 3;

/** Opens new TLS connections to every server behind an address: each IP of a name, or each pod of a Service. */
export async function probe(session: ClusterSession, address: ServerAddress): Promise<ProbeResult[]> {
  return 'host' in address ? probeHost(address.host, address.port) : probeService(session, address);
}

/** Undefined if the API server is behind a proxy or does not use TLS. */
export async function probeApiServer({ cluster }: ClusterSession): Promise<ProbeResult | undefined> {
  const { server, proxy, serverName } = cluster.access.endpoint;
  const { protocol, hostname, port } = new URL(server);
  if (proxy !== undefined || protocol !== 'https:') return undefined;
  return (await probeHost(hostname.replace(/^\[|\]$/g, ''), Number(port || 443), serverName))[0];
}

async function probeHost(host: string, port: number, name = host): Promise<ProbeResult[]> {
  const where = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const addresses = await lookup(host, { all: true }).catch(() => []);
  if (addresses.length === 0) return [{ where, failure: 'the name does not resolve' }];
  const servername = isIP(name) ? undefined : name;
  const probeAddress = ({ address }: { address: string }): Promise<ProbeResult>[] => {
    const route = async (): Promise<ConnectionOptions> => ({ host: address, port, servername });
    const label = address === host ? where : `${where} (${address})`;
    return Array.from({ length: probesPerAddress }, () => handshake(label, route));
  };
  const results = await Promise.all(addresses.flatMap(probeAddress));
  // A name may also have addresses that this machine cannot use.
  const answered = results.filter(({ certificate }) => certificate);
  return answered.length > 0 ? answered : results;
}

async function probeService(
  session: ClusterSession,
  { namespace, service, port }: ServiceAddress,
): Promise<ProbeResult[]> {
  const where = `service/${namespace}/${service}:${port}`;
  const found = await session.find('Service', namespace, service);
  const { ports = [], selector = {} } = serviceSpec(found);
  const offered = ports.find((entry) => [entry.name, String(entry.port)].includes(port));
  const labelSelector = pairsAt(selector).join();
  if (offered === undefined)
    return [{ where, failure: found ? 'the Service has no such port' : 'there is no such Service' }];
  if (labelSelector === '')
    return [{ where, failure: 'the Service has no selector, so its pods are unknown' }];
  const pods = (await session.list('Pod', namespace, { labelSelector })).map(asPod).filter(isActive);
  if (pods.length === 0) return [{ where, failure: 'the Service has no pods' }];
  const results: ProbeResult[] = [];
  for (const pod of pods) {
    const target = await session.target('Pod', namespace, pod.metadata.name ?? '');
    const podPort = portOf(pod, valueAt(offered, 'targetPort'));
    results.push(
      await handshake(`${where} (pod ${target.name})`, async (signal) => ({
        socket: await session.client.portForward(target, podPort, { signal }),
        servername: `${service}.${namespace}.svc`,
      })),
    );
  }
  return results;
}

function isActive({ metadata, status }: Pod): boolean {
  return !metadata.deletionTimestamp && status?.phase !== 'Succeeded' && status?.phase !== 'Failed';
}

/** A Service's `targetPort` is a number, or the name of a container's port. */
function portOf(pod: Pod, targetPort: unknown): number {
  const ports = pod.spec?.containers?.flatMap((container) => container.ports ?? []);
  return ports?.find(({ name }) => name === targetPort)?.containerPort ?? Number(targetPort);
}

/** A root is its own `issuerCertificate`, and a server that presented nothing gives an empty object. */
function chainOf(peer: Partial<DetailedPeerCertificate>): X509Certificate[] {
  const links = new Set<Partial<DetailedPeerCertificate>>();
  for (let link: typeof peer | undefined = peer; link && !links.has(link); link = link.issuerCertificate)
    links.add(link);
  return [...links].flatMap(({ raw }) => (raw ? new X509Certificate(raw) : []));
}

/** Reads the certificate without verifying it, and sends nothing over the connection. */
async function handshake(
  where: string,
  route: (signal: AbortSignal) => Promise<ConnectionOptions>,
): Promise<ProbeResult> {
  const signal = AbortSignal.timeout(handshakeTimeout);
  try {
    const options = await route(signal);
    const socket = connect({ ...options, rejectUnauthorized: false }).on('error', () => {});
    try {
      await once(socket, 'secureConnect', { signal });
      const [certificate, ...chain] = chainOf(socket.getPeerCertificate(true));
      return certificate ? { where, certificate, chain } : { where, failure: 'it showed no certificate' };
    } finally {
      socket.destroy();
      options.socket?.destroy();
    }
  } catch (error) {
    if (error instanceof BelayError && error.code === 'ApiRefused') throw error;
    return { where, failure: signal.aborted ? 'it did not answer' : messageOf(error) };
  }
}
