import { onTestFinished, type TestContext } from 'vitest';
import { uniqueName } from './belay.fixture.ts';
import { startController } from './controller.ts';
import { createNamespace, type TestCluster } from './namespace.fixture.ts';

/** A controller that is killed when the test ends. A concurrent test has to give its context. */
export async function controllerForTest(
  kubeconfig: string,
  flags: readonly string[],
  context: Pick<TestContext, 'onTestFinished'> = { onTestFinished },
) {
  const controller = await startController(kubeconfig, flags);
  context.onTestFinished(() => controller[Symbol.asyncDispose]());
  return controller;
}

interface ServeOptions {
  readonly kubeconfig?: string;
  readonly flags?: readonly string[];
  readonly leaderElection?: boolean;
}

/** A namespace with an instance id of its own, so that only the controllers that `serve` starts run its workflows. */
export async function isolatedNamespace(context: TestContext, cluster: TestCluster) {
  const instanceId = uniqueName('isolated');
  const ns = await createNamespace({ ...cluster, instanceId });
  const serve = ({
    kubeconfig = cluster.kubeconfig,
    flags = [],
    leaderElection = false,
  }: ServeOptions = {}) => {
    const election = leaderElection ? `--leader-election-namespace=${ns.namespace}` : '--no-leader-election';
    return controllerForTest(
      kubeconfig,
      [`--instance-id=${instanceId}`, '-n', ns.namespace, election, ...flags],
      context,
    );
  };
  return { instanceId, ns, serve };
}
