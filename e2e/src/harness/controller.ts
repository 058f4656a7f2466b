import { startCommand, type Running } from './command.ts';
import { appPath } from './paths.ts';
import { signalProgram } from './process-tree.ts';

const launcher = appPath('controller', 'bin/belay-controller.js');

export interface Controller extends Running, AsyncDisposable {
  readonly address: string;
  get(path: string): Promise<{ status: number; text: string }>;
  metric(name: string): Promise<number>;
  /** Sends the signal, SIGKILL by default, and resolves once it has ended. */
  stop(signal?: NodeJS.Signals): Running['ended'];
  /** Sends SIGTERM. Rejects unless it exits 0 and has logged no error. */
  shutDown(): Promise<void>;
}

/** Starts the built controller, and waits until it listens. Given a node cluster's `start`, it runs in that network. */
export async function startController(
  kubeconfig: string,
  flags: readonly string[] = ['--no-leader-election'],
  start = startCommand,
): Promise<Controller> {
  const running = start([process.execPath, launcher, '--port=0', ...flags], {
    env: { KUBECONFIG: kubeconfig },
  });
  const [, address = ''] = await running.waitForLog(/listening at (.*?)"/);
  const get: Controller['get'] = async (path) => {
    const response = await fetch(address + path);
    return { status: response.status, text: await response.text() };
  };
  const stop: Controller['stop'] = (signal = 'SIGKILL') => {
    signalProgram(running, signal);
    return running.ended;
  };
  return {
    ...running,
    address,
    get,
    stop,
    metric: async (name) => Number(new RegExp(`^${name} (.*)$`, 'm').exec((await get('/metrics')).text)?.[1]),
    async shutDown() {
      const { status, stderr } = await stop('SIGTERM');
      if (status !== 0 || stderr.includes('"level":"error"'))
        throw new Error(`the controller ended with ${status}:\n${stderr}`);
    },
    async [Symbol.asyncDispose]() {
      await stop();
    },
  };
}
