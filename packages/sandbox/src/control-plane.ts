import { join } from 'node:path';
import { findProgram, installPackages, searchPath, type ProgramOptions } from './programs.ts';

const pinned = { kubernetes: '1.34.3', etcd: '3.4.16' };

export interface ControlPlane {
  readonly etcd: string;
  readonly apiServer: string;
  /** Kubebuilder's assets come without one. */
  readonly controllerManager: string | undefined;
}

/** The programs in `KUBEBUILDER_ASSETS` or on PATH, or else the pinned ones. A version is always installed. */
export async function findControlPlane(
  version: string | undefined,
  options: ProgramOptions,
): Promise<ControlPlane> {
  if (version === undefined) {
    const folders = [(options.env ?? process.env).KUBEBUILDER_ASSETS, ...searchPath(options)];
    const etcd = findProgram('etcd', folders);
    const apiServer = findProgram('kube-apiserver', folders);
    if (etcd && apiServer)
      return { etcd, apiServer, controllerManager: findProgram('kube-controller-manager', folders) };
  }
  const packages = [`kubernetes-server=${version ?? pinned.kubernetes}`, `etcd=${pinned.etcd}`];
  const bin = await installPackages(packages, options);
  return {
    etcd: join(bin, 'etcd'),
    apiServer: join(bin, 'kube-apiserver'),
    controllerManager: join(bin, 'kube-controller-manager'),
  };
}

// Every path below is relative to the sandbox's private folder, in which all three programs run.

/** A socket file, because etcd has no password and a port would be open to every user of the machine. */
const etcdSocket = 'unix://etcd:2379';
const etcdPeerSocket = 'unix://etcd:2380';

export const files = {
  kubeconfig: 'kubeconfig',
  tokens: 'tokens.csv',
  signingKey: 'service-account.key',
  /** The API server writes this one itself, with its own authority after it. */
  servingCertificate: 'certs/apiserver.crt',
} as const;

export const etcdArguments: readonly string[] = [
  '--data-dir=etcd-data',
  `--listen-client-urls=${etcdSocket}`,
  `--advertise-client-urls=${etcdSocket}`,
  `--listen-peer-urls=${etcdPeerSocket}`,
  `--initial-advertise-peer-urls=${etcdPeerSocket}`,
  `--initial-cluster=default=${etcdPeerSocket}`,
  // A single member has nobody to wait for, and throwaway data need not reach the disk.
  '--heartbeat-interval=50',
  '--election-timeout=250',
  '--unsafe-no-fsync',
];

/**
 * etcd 3.4 cannot report progress on request, and a watch that names no version waits up to 3 s for a report. Reports
 * are most of an idle control plane's work. This is a variable, since an etcd without the setting ignores it.
 */
export const etcdEnvironment = { ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: '1s' } as const;

export function apiServerArguments(port: number): string[] {
  return [
    `--etcd-servers=${etcdSocket}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    '--endpoint-reconciler-type=none',
    '--cert-dir=certs',
    `--token-auth-file=${files.tokens}`,
    '--authorization-mode=RBAC',
    '--allow-privileged',
    '--service-cluster-ip-range=10.96.0.0/16',
    `--service-account-key-file=${files.signingKey}`,
    `--service-account-signing-key-file=${files.signingKey}`,
    '--service-account-issuer=https://kubernetes.default.svc',
  ];
}

export const controllerManagerArguments: readonly string[] = [
  `--kubeconfig=${files.kubeconfig}`,
  '--leader-elect=false',
  '--secure-port=0',
  '--kube-api-qps=200',
  '--kube-api-burst=400',
  `--service-account-private-key-file=${files.signingKey}`,
  `--root-ca-file=${files.servingCertificate}`,
  '--flex-volume-plugin-dir=volume-plugins',
];
