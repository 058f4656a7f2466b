import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { BelayError, didYouMean, readTextFile } from '@belay/core';
import type { Access, Endpoint, Entry, Environment } from './access.ts';
import { credentialOf, pemOf } from './credentials.ts';
import {
  readKubeconfigFile,
  type ClusterEntry,
  type KubeconfigFile,
  type UserEntry,
} from './kubeconfig-file.ts';
import { overrideCluster, overrideUser, type Overrides } from './overrides.ts';
import { proxyFor } from '../http/proxy.ts';

export interface KubeconfigOptions {
  /** One file, instead of `KUBECONFIG` and `~/.kube/config`. */
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly env?: Environment | undefined;
  readonly overrides?: Overrides | undefined;
  /** For a context of another cluster, where the namespace of this process's pod means nothing. */
  readonly ignoresPod?: boolean | undefined;
  /** Where a pod finds its token. */
  readonly serviceAccountFolder?: string | undefined;
}

interface Selection {
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  readonly namespace: string | undefined;
  readonly origin?: { readonly authority: Entry; readonly client: Entry | undefined };
}

/** Finds cluster, identity and namespace as kubectl does, but never falls back to `localhost:8080`. */
export async function loadAccess(options: KubeconfigOptions = {}): Promise<Access> {
  const env = options.env ?? process.env;
  const candidates = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (candidates.length === 0) candidates.push(join(env.HOME ?? homedir(), '.kube', 'config'));
  const paths = options.kubeconfig ? [options.kubeconfig] : candidates.filter((path) => existsSync(path));
  const files: KubeconfigFile[] = [];
  for (const path of paths) files.push(await readKubeconfigFile(path));

  const context = options.context || files.find((file) => file['current-context'])?.['current-context'];
  const pod = options.ignoresPod ? undefined : await inCluster(env, options.serviceAccountFolder);
  const { overrides = {} } = options;
  const bare = overrides.server ? { cluster: {}, user: {}, namespace: undefined } : undefined;
  const selection: Selection | undefined = context ? select(files, context) : (bare ?? pod);
  if (selection === undefined) throw noCluster(paths, candidates);

  // In a pod, kubectl falls back on the pod's namespace even when it has a kubeconfig.
  const namespace = selection.namespace || pod?.namespace;
  const access = await accessTo({ ...selection, namespace }, env, overrides);
  return context ? { ...access, context, kubeconfigFiles: paths.map((path) => resolve(path)) } : access;
}

export async function accessTo(
  selection: Selection,
  env: Environment,
  overrides: Overrides = {},
): Promise<Access> {
  const cluster = overrideCluster(selection.cluster, overrides);
  const user = overrideUser(selection.user, overrides);
  const endpoint = await endpointOf(cluster, env);
  // As kubectl does, keep credentials off a connection that anyone can read.
  const sent = endpoint.server.startsWith('https:') ? user : {};
  return {
    endpoint,
    obtainCredential: (signal) => credentialOf(sent, { cluster, endpoint, env, signal }),
    impersonate: {
      user: user.as,
      uid: user['as-uid'],
      groups: user['as-groups'],
      extra: user['as-user-extra'],
    },
    origin: {
      authority: endpoint.ca && !overrides.caFile ? selection.origin?.authority : undefined,
      client:
        user['client-certificate'] || user['client-certificate-data'] ? selection.origin?.client : undefined,
    },
    namespace: selection.namespace || 'default',
  };
}

/** The first file that has a name wins. */
export function select(files: readonly KubeconfigFile[], contextName: string): Selection {
  const contexts = files.flatMap((file) => file.contexts);
  const clusters = files.flatMap((file) => file.clusters.map((entry) => ({ ...entry, file: file.path })));
  const users = files.flatMap((file) => file.users.map((entry) => ({ ...entry, file: file.path })));
  const { context } = named('context', contextName, contexts);
  const { cluster, ...authority } = named('cluster', context.cluster ?? '', clusters);
  const account = context.user ? named('user', context.user, users) : undefined;
  return {
    cluster,
    user: account?.user ?? {},
    namespace: context.namespace,
    origin: { authority, client: account && { file: account.file, name: account.name } },
  };
}

function named<T extends { name: string }>(role: string, name: string, entries: readonly T[]): T {
  const entry = entries.find((candidate) => candidate.name === name);
  if (entry !== undefined) return entry;
  const names = entries.map((candidate) => candidate.name);
  throw new BelayError('InvalidKubeconfig', `the kubeconfig has no ${role} '${name}'`, {
    remedy: didYouMean(name, names) ?? `It has: ${names.join(', ') || 'none'}.`,
  });
}

async function inCluster(
  env: Environment,
  folder = '/var/run/secrets/kubernetes.io/serviceaccount',
): Promise<Selection | undefined> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(folder, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const namespaceFile = join(folder, 'namespace');
  return {
    cluster: {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      'certificate-authority': join(folder, 'ca.crt'),
    },
    user: { tokenFile },
    namespace:
      env.POD_NAMESPACE || (existsSync(namespaceFile) ? (await readTextFile(namespaceFile)).trim() : ''),
  };
}

async function endpointOf(cluster: ClusterEntry, env: Environment): Promise<Endpoint> {
  const ca = await pemOf(cluster['certificate-authority-data'], cluster['certificate-authority']);
  const insecure = cluster['insecure-skip-tls-verify'];
  if (ca !== undefined && insecure) {
    const reason = 'the cluster has both an authority and insecure-skip-tls-verify';
    throw new BelayError('InvalidKubeconfig', reason, {
      remedy: 'Remove one of the two from the kubeconfig.',
    });
  }
  const written = cluster.server ?? '';
  const server = written.includes('://')
    ? written
    : `${ca !== undefined || insecure ? 'https' : 'http'}://${written}`;
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol)) {
    throw new BelayError('InvalidKubeconfig', "the cluster's server is not an HTTP or HTTPS address", {
      remedy: 'Write it like https://cluster.example.com:6443.',
    });
  }
  return {
    server: url.origin + url.pathname.replace(/\/$/, ''),
    ca,
    store:
      ca === undefined
        ? { file: env.SSL_CERT_FILE, folders: env.SSL_CERT_DIR, extraFile: env.NODE_EXTRA_CA_CERTS }
        : undefined,
    insecure,
    serverName: cluster['tls-server-name'] || undefined,
    proxy: cluster['proxy-url'] || proxyFor(url, env),
    compress: !cluster['disable-compression'],
  };
}

function noCluster(read: readonly string[], candidates: readonly string[]): BelayError {
  return read.length > 0
    ? new BelayError('InvalidKubeconfig', 'no current context is set', {
        object: read.join(', '),
        remedy: 'Pass --context, or run: kubectl config use-context NAME',
      })
    : new BelayError('InvalidKubeconfig', `no kubeconfig was found at ${candidates.join(', ')}`, {
        remedy: 'Pass --kubeconfig or set KUBECONFIG.',
      });
}
