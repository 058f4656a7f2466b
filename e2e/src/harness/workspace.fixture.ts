import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KubeClient, loadAccess, type ApiRequest } from '@belay/kube';
import { expect, inject, type TestContext } from 'vitest';
import { scratchFolder, start, uniqueName, type Launch } from './belay.fixture.ts';
import { helmEnvironment, type HelmMajor } from './helm.ts';
import { kubectlFor } from './kubectl.fixture.ts';
import { launcher } from './paths.ts';

/**
 * Where one test uses Helm: a temporary folder, the name of a namespace, and one version of Helm with all its files in
 * that folder. The folder and the programs started here go when the test ends. Safe in concurrent tests.
 */
export async function helmWorkspace(
  context: Pick<TestContext, 'onTestFinished'>,
  major: HelmMajor,
  { prefix, kubeconfig = inject('kubeconfig') }: { prefix: string; kubeconfig?: string },
) {
  // Without one, the client would fall back on the developer's own cluster.
  expect(kubeconfig, 'the global setup provides a kubeconfig').toBeTypeOf('string');
  const namespace = uniqueName(prefix);
  const folder = scratchFolder(context);
  const path = (name: string) => join(folder, name);
  const env = { ...(await helmEnvironment(major, folder)) };
  const client = new KubeClient(await loadAccess({ kubeconfig }));
  context.onTestFinished(() => client.close());

  const launch = (program: string, args: readonly string[], more: Launch = {}) => {
    const running = start(program, args, { kubeconfig, cwd: folder, ...more, env: { ...env, ...more.env } });
    context.onTestFinished(() => void running.child.kill('SIGKILL'));
    return running;
  };
  const startBelay = (args: readonly string[], more?: Launch) =>
    launch(process.execPath, [launcher, ...args], more);

  /** `objects` is a resource such as `secrets/x` or `batch/v1:jobs`, in this namespace, or else a whole path. */
  const api = async (objects: string, request: Partial<ApiRequest> = {}) => {
    const [resource, group] = objects.split(':').toReversed();
    const inNamespace = `${group ? `/apis/${group}` : '/api/v1'}/namespaces/${namespace}/${resource}`;
    return Object(
      await client.request({ ...request, path: objects.startsWith('/') ? objects : inNamespace }),
    );
  };
  const create = (objects: string, body: object) => api(objects, { method: 'POST', body: Object(body) });

  return {
    namespace,
    folder,
    kubeconfig,
    /** The environment of every program started here. A fixture may add to it. */
    env,
    path,
    /** Writes files by their paths in the folder. One that starts with `#!` is made executable. */
    write: (files: Record<string, string>) => {
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(path(name)), { recursive: true });
        writeFileSync(path(name), text, { mode: text.startsWith('#!') ? 0o700 : 0o600 });
      }
    },
    launch,
    startBelay,
    belay: (args: readonly string[], more?: Launch) => startBelay(args, more).ended,
    kubectl: (line: string, stdin?: string) => kubectlFor(kubeconfig)(`-n ${namespace} ${line}`, stdin),
    api,
    create,
    patch: (object: string, body: object) =>
      api(object, { method: 'PATCH', contentType: 'application/merge-patch+json', body: Object(body) }),
    createNamespace: () => create('/api/v1/namespaces', { metadata: { name: namespace } }),
  };
}
