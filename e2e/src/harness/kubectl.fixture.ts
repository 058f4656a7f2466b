import { inject } from 'vitest';
import { start } from './belay.fixture.ts';

/** The real kubectl, so that a test reads the cluster without Belay's own client. Rejects unless it exits 0. */
export function kubectlFor(kubeconfig: string) {
  return async (args: string | readonly string[], stdin?: string) => {
    const words = typeof args === 'string' ? args.split(' ') : args;
    const env = { KUBECACHEDIR: `${kubeconfig}.cache` };
    const { status, stdout, stderr } = await start(inject('kubectl'), words, { kubeconfig, stdin, env })
      .ended;
    if (status !== 0) throw new Error(`kubectl ${words.join(' ')}: ${stderr}`);
    return stdout;
  };
}
