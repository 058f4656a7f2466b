import { fileURLToPath } from 'node:url';
import { startCommand, type Running } from './command.ts';
import { signalProgram } from './process-tree.ts';

const launcher = fileURLToPath(import.meta.resolve('@belay/controller/bin/belay-controller.js'));

export interface Controller extends Running, AsyncDisposable {
  readonly address: string;
  ask(path: string): Promise<{ status: number; text: string }>;
  metric(name: string): Promise<number>;
  /** Resolves once it has ended. */
  stop(signal?: NodeJS.Signals): Running['ended'];
  /** Rejects unless it ends well on SIGTERM, and has logged no error. */
  retire(): Promise<void>;
}

/** The built controller, once it listens. With a node cluster's `start`, it and its address are inside that. */
export async function launchController(
  kubeconfig: string,
  flags: readonly string[] = ['--no-leader-election'],
  start = startCommand,
): Promise<Controller> {
  const running = start([process.execPath, launcher, '--port=0', ...flags], {
    env: { KUBECONFIG: kubeconfig },
  });
  const [, address = ''] = await running.says(/listening at (.*?)"/);
  const ask: Controller['ask'] = async (path) => {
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
    ask,
    stop,
    metric: async (name) => Number(new RegExp(`^${name} (.*)$`, 'm').exec((await ask('/metrics')).text)?.[1]),
    async retire() {
      const { status, stderr } = await stop('SIGTERM');
      if (status !== 0 || stderr.includes('"level":"error"'))
        throw new Error(`the controller ended with ${status}:\n${stderr}`);
    },
    async [Symbol.asyncDispose]() {
      await stop();
    },
  };
}
