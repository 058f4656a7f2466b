import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { BelayError, messageOf, sleep, stringifyJson } from '@belay/core';
import { KubeClient, loadAccess } from '@belay/kube';
import {
  apiServerArguments,
  controllerManagerArguments,
  etcdArguments,
  etcdEnvironment,
  files,
  findControlPlane,
} from './control-plane.ts';
import type { ProgramOptions } from './programs.ts';
import { Supervisor, type Daemon } from './supervisor.ts';

export interface SandboxOptions extends ProgramOptions {
  /** A version of conda-forge's `kubernetes-server`, to use instead of whatever is on this machine. */
  readonly kubernetesVersion?: string | undefined;
  /** More flags for kube-apiserver. */
  readonly apiServerFlags?: readonly string[] | undefined;
}

export interface Sandbox {
  /** The path of a kubeconfig with every right. */
  readonly kubeconfig: string;
  /** Ends the API server with SIGKILL. etcd keeps the data. */
  killApiServer(): Promise<void>;
  /** Starts it again on the same address, and waits until it is ready. */
  startApiServer(): Promise<void>;
  /** Replaces the API server and the controller manager with those of another version. etcd keeps the data. */
  upgrade(kubernetesVersion: string): Promise<void>;
  /** Ends every program and removes every file. This also happens when the process ends, however it does. */
  stop(): Promise<void>;
}

const startTimeout = 120_000;

/** Starts a real etcd, kube-apiserver and controller manager on loopback. There is no node, so no pod runs. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  let programs = await findControlPlane(options.kubernetesVersion, options);
  options.onProgress?.('Starting etcd, kube-apiserver and kube-controller-manager');
  const supervisor = new Supervisor();
  try {
    const port = await freePort();
    const kubeconfig = await writeCredentials(supervisor.folder, port);
    const etcd = supervisor.start(programs.etcd, etcdArguments, etcdEnvironment);
    const served = (path: string, by: Daemon): Promise<void> =>
      untilServed({ kubeconfig, path, signal: options.signal }, [etcd, by]);
    const launch = async (): Promise<Daemon> => {
      const flags = [...apiServerArguments(port), ...(options.apiServerFlags ?? [])];
      const daemon = supervisor.start(programs.apiServer, flags);
      await served('/readyz', daemon);
      return daemon;
    };

    const launchControllers = (): Daemon | undefined =>
      programs.controllerManager === undefined
        ? undefined
        : supervisor.start(programs.controllerManager, controllerManagerArguments);

    let apiServer = await launch();
    let controllerManager = launchControllers();
    if (controllerManager === undefined) {
      options.onProgress?.(
        'No kube-controller-manager was found: Jobs, namespaces and owners will not be looked after',
      );
      await served('/api/v1/namespaces/default', apiServer);
    } else {
      await served('/api/v1/namespaces/default/serviceaccounts/default', controllerManager);
    }
    return {
      kubeconfig,
      killApiServer: () => apiServer.kill(),
      startApiServer: async () => void (apiServer = await launch()),
      async upgrade(kubernetesVersion) {
        programs = await findControlPlane(kubernetesVersion, options);
        await Promise.all([apiServer.kill(), controllerManager?.kill()]);
        apiServer = await launch();
        controllerManager = launchControllers();
      },
      stop: () => supervisor.remove(),
    };
  } catch (error) {
    await supervisor.remove();
    throw error;
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const address = server.address();
  await once(server.close(), 'close');
  if (address === null || typeof address === 'string') throw new Error('a TCP server has a port');
  return address.port;
}

async function writeCredentials(folder: string, port: number): Promise<string> {
  const token = randomBytes(24).toString('hex');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const cluster = {
    server: `https://127.0.0.1:${port}`,
    'certificate-authority': join(folder, files.servingCertificate),
  };
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'sandbox',
    clusters: [{ name: 'sandbox', cluster }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'admin', namespace: 'default' } }],
  };
  const write = (name: string, content: string | Buffer): Promise<void> =>
    writeFile(join(folder, name), content, { mode: 0o600 });
  await write(files.tokens, `${token},admin,admin,system:masters\n`);
  await write(files.signingKey, privateKey.export({ type: 'sec1', format: 'pem' }));
  await write(files.kubeconfig, stringifyJson(kubeconfig, 2));
  return join(folder, files.kubeconfig);
}

interface Probe {
  readonly kubeconfig: string;
  readonly path: string;
  readonly signal: AbortSignal | undefined;
}

async function untilServed({ kubeconfig, path, signal }: Probe, daemons: readonly Daemon[]): Promise<void> {
  const deadline = Date.now() + startTimeout;
  for (;;) {
    let client: KubeClient | undefined;
    try {
      // The authority is read anew each time, since the API server writes it while it starts.
      client = new KubeClient(await loadAccess({ kubeconfig }));
      await client.request({ path, once: true, silence: 5000, signal });
      return;
    } catch (cause) {
      await Promise.race([sleep(100, signal), ...daemons.map((daemon) => daemon.crashed)]);
      if (Date.now() < deadline) continue;
      throw new BelayError('SandboxFailed', `the control plane did not get ready: ${messageOf(cause)}`, {
        cause,
      });
    } finally {
      client?.close();
    }
  }
}
