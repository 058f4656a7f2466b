import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson } from '@belay/core';
import type { CommandLine } from '../command.ts';
import type { Daemon, Enclosure } from './enclosure.ts';
import { network } from './machine.ts';

const etcdUrl = 'http://127.0.0.1:2379';
export const port = 6443;

export interface Programs {
  /** The folder that holds etcd and Kubernetes' servers. */
  readonly servers: string;
  readonly kubectl: string;
}

/** etcd, the API server, the controller manager and the scheduler, with one identity that has every right. */
export class ControlPlane {
  readonly kubeconfig: string;
  readonly #enclosure: Enclosure;
  readonly #programs: Programs;
  readonly #token = randomBytes(24).toString('hex');
  readonly #files: Readonly<Record<'tokens' | 'signingKey' | 'certificate', string>>;
  #apiServer: Daemon | undefined;

  constructor(enclosure: Enclosure, programs: Programs) {
    const { folder } = enclosure;
    this.#enclosure = enclosure;
    this.#programs = programs;
    this.kubeconfig = join(folder, `kubeconfig-${port}`);
    this.#files = {
      tokens: join(folder, 'tokens.csv'),
      signingKey: join(folder, 'service-account.key'),
      // The API server writes this one itself, with its own authority after it.
      certificate: join(folder, 'apiserver.crt'),
    };
  }

  async start(): Promise<void> {
    const { tokens, signingKey, certificate } = this.#files;
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    await writeFile(signingKey, privateKey.export({ type: 'sec1', format: 'pem' }));
    await writeFile(tokens, `${this.#token},admin,admin,system:masters\n`);
    await this.kubeconfigFor(port);

    this.serve('etcd', [
      '--data-dir=/var/lib/etcd',
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      // etcd 3.4 cannot report progress on request.
      '--experimental-watch-progress-notify-interval=500ms',
    ]);
    await this.startApiServer();
    const common = [`--kubeconfig=${this.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
    this.serve('kube-scheduler', common);
    this.serve('kube-controller-manager', [
      ...common,
      `--service-account-private-key-file=${signingKey}`,
      `--root-ca-file=${certificate}`,
      '--flex-volume-plugin-dir=/var/lib/volume-plugins',
    ]);
  }

  serve(name: string, args: readonly string[]): Daemon {
    return this.#enclosure.serve([join(this.#programs.servers, name), ...args]);
  }

  kubectl(...args: readonly string[]): CommandLine {
    const cache = join(this.#enclosure.folder, 'kubectl-cache');
    return [this.#programs.kubectl, `--kubeconfig=${this.kubeconfig}`, `--cache-dir=${cache}`, ...args];
  }

  async startApiServer(): Promise<void> {
    this.#apiServer ??= this.serve('kube-apiserver', this.apiServerFlags(port));
    await this.#enclosure.until(this.kubectl('get', '--raw=/readyz'));
  }

  async killApiServer(): Promise<void> {
    await this.#apiServer?.kill();
    this.#apiServer = undefined;
  }

  apiServerFlags(securePort: number): string[] {
    const { tokens, signingKey } = this.#files;
    return [
      `--secure-port=${securePort}`,
      `--advertise-address=${network.nodeAddress}`,
      // Only the first server stands behind the `kubernetes` Service.
      ...(securePort === port ? [] : ['--endpoint-reconciler-type=none']),
      `--etcd-servers=${etcdUrl}`,
      `--cert-dir=${this.#enclosure.folder}`,
      `--token-auth-file=${tokens}`,
      '--authorization-mode=RBAC',
      '--allow-privileged',
      // With it, this etcd fails every watch that names no version, as Argo's do.
      '--feature-gates=WatchList=false',
      '--kubelet-preferred-address-types=InternalIP',
      `--service-cluster-ip-range=${network.services}`,
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      '--service-account-issuer=https://kubernetes.default.svc',
    ];
  }

  async kubeconfigFor(securePort: number, host: string = network.nodeAddress): Promise<string> {
    const path = join(this.#enclosure.folder, `kubeconfig-${securePort}`);
    const server = `https://${host}:${securePort}`;
    const kubeconfig = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'node',
      clusters: [{ name: 'node', cluster: { server, 'certificate-authority': this.#files.certificate } }],
      users: [{ name: 'admin', user: { token: this.#token } }],
      contexts: [{ name: 'node', context: { cluster: 'node', user: 'admin', namespace: 'default' } }],
    };
    await writeFile(path, stringifyJson(kubeconfig, 2), { mode: 0o600 });
    return path;
  }
}
