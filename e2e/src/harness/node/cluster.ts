import { join } from 'node:path';
import { installPackages } from '@belay/sandbox';
import { outputOf, type CommandLine, type Launch, type Running } from '../command.ts';
import { installed } from '../programs.ts';
import { NodeContainer } from './container.ts';
import { ControlPlane, port } from './control-plane.ts';
import { importArchive, importImage, type Image } from './images.ts';
import { joinNode } from './kubelet.ts';
import { configureMachine, network } from './machine.ts';
import { exposePort, forwardPort } from './port-forward.ts';
import { checkRequirements } from './requirements.ts';
import { startRuntime } from './runtime.ts';

export { busyboxImage, type Image } from './images.ts';

export interface NodeCluster {
  /** The path of a kubeconfig with every right. Its server can be reached only from inside the node's container. */
  readonly kubeconfig: string;
  /** Holds each server's log and the credentials, has the same path inside, and is removed on stop. */
  readonly folder: string;
  /** A prefix with which another process can run a command inside, with KUBECONFIG set. */
  readonly execPrefix: CommandLine;
  /** Starts a command inside, with KUBECONFIG set. It sees the machine's files, but for /run, /var/lib and /var/log. */
  readonly start: (command: CommandLine, launch?: Launch) => Running;
  /** The same, for the output of a command that has to succeed. */
  run(command: CommandLine, launch?: Launch): Promise<string>;
  readonly kubectl: (args: readonly string[], stdin?: string) => Promise<string>;
  importImage(image: Image): Promise<void>;
  /** Imports an OCI or Docker archive, under the name that it holds. */
  importArchive(path: string): Promise<void>;
  /** Ends the API server with SIGKILL. etcd keeps the data, and pods keep running. */
  killApiServer(): Promise<void>;
  /** Starts it again, and waits until it is ready. */
  startApiServer(): Promise<void>;
  /** A kubeconfig for programs outside, through a port forwarded to loopback. */
  forwardedKubeconfig(): Promise<string>;
  /** Lets the API server and pods reach a port of this machine's loopback, at the node's address. */
  exposePort(port: number): Promise<void>;
  /** The command and kubeconfig for one more API server on the node's network. The command reads files in `folder`. */
  secondApiServer(port: number): Promise<{ readonly command: CommandLine; readonly kubeconfig: string }>;
  /** Ends every process and removes every file. This also happens when this process ends, however it does. */
  stop(): Promise<void>;
}

/** Starts Kubernetes with one node that runs real pods, cut off from every network. Needs root. */
export async function startNodeCluster(): Promise<NodeCluster> {
  checkRequirements();
  const servers = await installPackages(['kubernetes-server=1.34.3', 'etcd=3.4.16']);
  const kubectl = await installed('kubectl');
  const container = await NodeContainer.open();
  const controlPlane = new ControlPlane(container, { servers, kubectl });
  try {
    await configureMachine(container);
    await startRuntime(container);
    await controlPlane.start();
    await joinNode(container, controlPlane);
  } catch (error) {
    await container.close();
    throw error;
  }

  const { kubeconfig } = controlPlane;
  const start = (command: CommandLine, launch: Launch = {}): Running =>
    container.start(command, { ...launch, env: { KUBECONFIG: kubeconfig, ...launch.env } });
  return {
    kubeconfig,
    folder: container.folder,
    execPrefix: [...container.execPrefix, `KUBECONFIG=${kubeconfig}`],
    start,
    run: (command, launch) => outputOf(start(command, launch)),
    kubectl: (args, stdin) => container.run(controlPlane.kubectl(...args), { stdin }),
    importImage: (image) => importImage(container, image),
    importArchive: (path) => importArchive(container, path),
    killApiServer: () => controlPlane.killApiServer(),
    startApiServer: () => controlPlane.startApiServer(),
    forwardedKubeconfig: async () =>
      controlPlane.kubeconfigFor(await forwardPort(container, network.nodeAddress, port), 'localhost'),
    exposePort: (own) => exposePort(container, network.nodeAddress, own),
    secondApiServer: async (other) => ({
      command: [join(servers, 'kube-apiserver'), ...controlPlane.apiServerFlags(other)],
      kubeconfig: await controlPlane.kubeconfigFor(other),
    }),
    stop: () => container.close(),
  };
}
