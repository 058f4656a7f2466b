import { join } from 'node:path';
import { root, start } from '../belay.fixture.ts';

const launcher = join(root, 'apps/controller/bin/belay-controller.js');

export type Controller = ReturnType<typeof startController>;

/** The built controller, as a process. Whoever starts it ends it. */
export function startController(kubeconfig: string, ...flags: string[]) {
  const { child, ended, says } = start(process.execPath, [launcher, '--port=0', ...flags], { kubeconfig });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  const listening = says(/listening at/).catch(() => {});
  const address = () => listening.then(() => String(/https?:\/\/[\d.:]+/.exec(log)?.[0]));
  const ask = async (path: string) => {
    const response = await fetch(`${await address()}${path}`);
    return { status: response.status, text: await response.text() };
  };
  return {
    says,
    address,
    ask,
    log: () => log,
    ended,
    metric: async (name: string) =>
      Number(new RegExp(`^${name} (.*)$`, 'm').exec((await ask('/metrics')).text)?.[1]),
    /** Rejects unless it ends well on SIGTERM, and has logged no error. */
    async retire() {
      child.kill('SIGTERM');
      const { status } = await ended;
      if (status !== 0 || log.includes('"level":"error"'))
        throw new Error(`it ended with ${status}:\n${log}`);
    },
    stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return ended;
    },
  };
}
