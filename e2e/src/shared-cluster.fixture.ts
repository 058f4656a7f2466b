import { join } from 'node:path';
import { installPackages, startSandbox } from '@belay/sandbox';
import type { TestProject } from 'vitest/node';

declare module 'vitest' {
  export interface ProvidedContext {
    /** Of the control plane that all cluster tests share. A test that breaks a server starts its own. */
    kubeconfig: string;
    kubectl: string;
  }
}

export default async function setup(project: TestProject) {
  const onProgress = (message: string) => process.stderr.write(`${message}\n`);
  const sandbox = await startSandbox({ onProgress });
  project.provide('kubeconfig', sandbox.kubeconfig);
  project.provide(
    'kubectl',
    join(await installPackages(['kubernetes-client=1.34.3'], { onProgress }), 'kubectl'),
  );
  return () => sandbox.stop();
}
