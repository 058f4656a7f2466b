import { installPackages, startSandbox } from '@belay/sandbox';
import type { TestProject } from 'vitest/node';
import { installed } from './programs.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    /** Of the control plane that all cluster tests share. A test that breaks a server starts its own. */
    kubeconfig: string;
    kubectl: string;
    /** The folder that holds `helm`, by major version. */
    helm: Record<3 | 4, string>;
  }
}

export default async function setup(project: TestProject) {
  const onProgress = (message: string) => process.stderr.write(`${message}\n`);
  const install = (name: string) => installPackages([name], { onProgress });
  project.provide('kubectl', await installed('kubectl'));
  project.provide('helm', {
    3: await install('kubernetes-helm=3.19.0'),
    4: await install('kubernetes-helm=4.2.0'),
  });
  const sandbox = await startSandbox({ onProgress });
  project.provide('kubeconfig', sandbox.kubeconfig);
  return () => sandbox.stop();
}
