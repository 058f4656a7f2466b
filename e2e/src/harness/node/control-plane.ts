import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CommandLine } from '../command.ts';
import { writeKubeconfig } from '../kubeconfig.ts';
import type { Daemon, NodeContainer } from './container.ts';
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
  readonly #container: NodeContainer;
  readonly #programs: Programs;
  readonly #token = randomBytes(24).toString('hex');
  readonly #files: Readonly<Record<'tokens' | 'signingKey' | 'certificate', string>>;
  #apiServer: Daemon | undefined;

  constructor(container: NodeContainer, programs: Programs) {
    const { folder } = container;
    this.#container = container;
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

    this.startDaemon('etcd', [
      '--data-dir=/var/lib/etcd',
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      // etcd 3.4 cannot report progress on request.
      '--experimental-watch-progress-notify-interval=1s',
    ]);
    await this.startApiServer();
    const common = [`--kubeconfig=${this.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
    this.startDaemon('kube-scheduler', common);
    this.startDaemon('kube-controller-manager', [
      ...common,
      `--service-account-private-key-file=${signingKey}`,
      `--root-ca-file=${certificate}`,
      '--flex-volume-plugin-dir=/var/lib/volume-plugins',
    ]);
  }

  startDaemon(name: string, args: readonly string[]): Daemon {
    return this.#container.startDaemon([join(this.#programs.servers, name), ...args]);
  }

  kubectl(...args: readonly string[]): CommandLine {
    const cache = join(this.#container.folder, 'kubectl-cache');
    return [this.#programs.kubectl, `--kubeconfig=${this.kubeconfig}`, `--cache-dir=${cache}`, ...args];
  }

  async startApiServer(): Promise<void> {
    this.#apiServer ??= this.startDaemon('kube-apiserver', this.apiServerFlags(port));
    await this.#container.retryUntilSuccess(this.kubectl('get', '--raw=/readyz'));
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
      `--cert-dir=${this.#container.folder}`,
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

  kubeconfigFor(securePort: number, host: string = network.nodeAddress): Promise<string> {
    const cluster = {
      server: `https://${host}:${securePort}`,
      'certificate-authority': this.#files.certificate,
    };
    return writeKubeconfig(join(this.#container.folder, `kubeconfig-${securePort}`), cluster, {
      token: this.#token,
    });
  }
}
