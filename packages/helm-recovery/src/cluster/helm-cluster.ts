import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { BelayError, textAt } from '@belay/core';
import { KubeClient, loadAccess, type Access, type CallOptions, type Overrides } from '@belay/kube';
import { Helm, type ProgramCall } from '../helm/program.ts';
import { askHelmVersion, type HelmVersion } from '../helm/version.ts';
import type { Environment, HelmExit } from '../process/watchdog-protocol.ts';
import type { Driver } from '../records/revision.ts';
import { untilServerReady } from './api-server.ts';

/** The flags with which the user chose the cluster, if it is not the default one. */
export interface ConnectionFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly server?: string | undefined;
}

/** What Helm's global flags set. Each overrides its `HELM_*` variable, which overrides the kubeconfig. */
export interface ClusterOptions extends ConnectionFlags, Overrides {
  readonly namespace?: string | undefined;
  /** Instead of `process.env`, for Belay and for Helm. Its PATH finds `helm`. */
  readonly env?: Environment | undefined;
  /** The answer of `askHelmVersion`, for a caller that has asked already. */
  readonly helmVersion?: Promise<HelmVersion> | undefined;
}

/** One cluster and identity, the same for Belay's own requests and for every Helm that it starts. */
export class HelmCluster {
  readonly client: KubeClient;
  readonly namespace: string;
  /** Where a new release's records go. */
  readonly driver: Driver;
  readonly connectionFlags: ConnectionFlags;
  readonly backupFolder: string;
  /** How `client` reaches the cluster. */
  readonly access: Access;
  readonly #settings: ClusterOptions & { readonly env: Environment };
  #helm: Helm | undefined;

  /** Reads the kubeconfig, and sends nothing. */
  static async open(options: ClusterOptions = {}): Promise<HelmCluster> {
    const settings = withEnvironment(options, options.env ?? process.env);
    return new HelmCluster(settings, await loadAccess({ ...settings, overrides: settings }));
  }

  /**
   * For reading releases as someone else: it takes nothing from this machine's kubeconfig or environment. Its remedies
   * are run in another shell, so they name the context and the kubeconfig that `access` came from.
   */
  static over(access: Access): HelmCluster {
    const [context, kubeconfig] = [access.context, access.kubeconfigFiles?.join(delimiter)];
    return new HelmCluster({ env: { HOME: '' }, context, kubeconfig }, access);
  }

  private constructor(settings: ClusterOptions & { readonly env: Environment }, access: Access) {
    const { env, kubeconfig, context, server } = settings;
    this.#settings = settings;
    this.access = access;
    this.driver = driverOf(env.HELM_DRIVER);
    this.client = new KubeClient(access);
    this.namespace = settings.namespace || access.namespace;
    this.connectionFlags = { kubeconfig, context, server: server && access.endpoint.server };
    const state = env.XDG_STATE_HOME || join(env.HOME ?? homedir(), '.local', 'state');
    this.backupFolder = env.BELAY_BACKUP_DIR || join(state, 'belay', 'backups');
  }

  /** A copy with other credentials, for a kubeconfig that is about to change. Helm rereads it; Belay does not. */
  withAccess(access: Access): HelmCluster {
    return new HelmCluster(this.#settings, access);
  }

  /** @internal Started when first needed: reading and unlocking releases need no `helm` program. */
  async helm(): Promise<Helm> {
    const { env, token, helmVersion } = this.#settings;
    // The context is named even when it is the current one, which someone may change between attempts.
    const flags = helmFlags({ ...this.#settings, context: this.access.context });
    this.#helm ??= new Helm(flags, { ...env, HELM_KUBETOKEN: token }, helmVersion ?? askHelmVersion(env));
    return this.#helm;
  }

  /** Gets Helm, the connection and discovery ready while the caller reads its inputs. Errors show later, in the upgrade. */
  async warmUp(): Promise<void> {
    // Helm first, so that its processes start while this process is busy with TLS.
    await this.helm().catch(() => {});
    const { discovery } = this.client;
    void discovery
      .resolveKind('v1', 'Secret')
      .then(() => discovery.resolveKind('coordination.k8s.io/v1', 'Lease'))
      .catch(() => {});
  }

  /** Rejects unless a supported `helm` is on the PATH, so that a caller can fail before other work begins. */
  async expectHelm(): Promise<void> {
    const helm = await this.helm();
    await helm.version;
  }

  /**
   * Runs a user's command so that neither it nor what it starts outlives Belay, however Belay ends. The signal stops it,
   * and the result has the end of each stream.
   */
  async runWatched(command: readonly string[], call: ProgramCall): Promise<HelmExit> {
    return (await this.helm()).runProgram(command, call);
  }

  /** Waits for as long as it takes, even for a server that has never answered. Resolves to whether it had to wait. */
  untilReady(calls: CallOptions): Promise<boolean> {
    return untilServerReady(this.client, calls);
  }

  async kubernetesVersion(calls: CallOptions): Promise<string> {
    return textAt(await this.client.request({ ...calls, path: '/version' }), 'gitVersion') ?? '';
  }

  /** Ends connections and any Helm, and removes every temporary file. */
  async close(): Promise<void> {
    this.client.close();
    this.#helm?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function withEnvironment(options: ClusterOptions, env: Environment): ClusterOptions & { env: Environment } {
  const groups = env.HELM_KUBEASGROUPS?.replace(/^[, ]+|[, ]+$/g, '');
  return {
    env,
    helmVersion: options.helmVersion,
    kubeconfig: options.kubeconfig,
    context: options.context ?? env.HELM_KUBECONTEXT,
    namespace: options.namespace ?? env.HELM_NAMESPACE,
    server: options.server ?? env.HELM_KUBEAPISERVER,
    token: options.token ?? env.HELM_KUBETOKEN,
    asUser: options.asUser ?? env.HELM_KUBEASUSER,
    asGroups: options.asGroups ?? (groups ? groups.split(',') : []),
    caFile: options.caFile ?? env.HELM_KUBECAFILE,
    serverName: options.serverName ?? env.HELM_KUBETLS_SERVER_NAME,
    insecure:
      options.insecure ?? /^(1|t|T|true|True|TRUE)$/.test(env.HELM_KUBEINSECURE_SKIP_TLS_VERIFY ?? ''),
  };
}

/** The token is left out. It goes in Helm's environment, where other users cannot see it. */
function helmFlags(settings: ClusterOptions): string[] {
  const flags: [string, string | boolean | undefined][] = [
    ['kubeconfig', settings.kubeconfig],
    ['kube-context', settings.context],
    ['kube-apiserver', settings.server],
    ['kube-as-user', settings.asUser],
    ...(settings.asGroups ?? []).map((group): [string, string] => ['kube-as-group', group]),
    ['kube-ca-file', settings.caFile],
    ['kube-tls-server-name', settings.serverName],
    ['kube-insecure-skip-tls-verify', settings.insecure],
  ];
  return flags.flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
}

function driverOf(name = ''): Driver {
  if (/^(secrets?)?$/.test(name)) return 'secret';
  if (/^configmaps?$/.test(name)) return 'configmap';
  const reason = `HELM_DRIVER is '${name}', and Belay reads only records kept in the cluster`;
  const remedy = 'Set it to secret or configmap, or use Helm itself for these releases.';
  throw new BelayError('UnsupportedDriver', reason, { remedy });
}
