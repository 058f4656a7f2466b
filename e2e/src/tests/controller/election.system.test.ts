import { KubeClient, Lease, loadAccess } from '@belay/kube';
import { expect, inject, onTestFinished, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';

test("a standby takes a dead leader's Lease even though its connections keep dropping", async () => {
  const [kubeconfig, name] = [inject('kubeconfig'), uniqueName('leader')];
  const spec = { holderIdentity: 'dead', leaseDurationSeconds: 10 };
  const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec };
  await kubectlFor(kubeconfig)('-n default create -f -', JSON.stringify(lease));
  let requests = 0;
  const beforeRequest = async () => (++requests % 8 === 0 ? ('drop' as const) : undefined);
  const proxy = await proxyForTest(kubeconfig, { beforeRequest });
  const client = new KubeClient(await loadAccess({ kubeconfig: proxy.kubeconfig }));
  onTestFinished(() => client.close());

  const calls = { signal: AbortSignal.timeout(90_000) };
  const bid = {
    client,
    namespace: 'default',
    name,
    holder: 'standby',
    calls,
    fenceAfter: 7000,
    onHeld: () => {},
  };
  const taken = await Lease.take(bid);
  expect(
    await kubectlFor(kubeconfig)(`-n default get lease ${name} -o jsonpath={.spec.holderIdentity}`),
  ).toBe('standby');
  expect(requests).toBeGreaterThan(8);
  await taken.release(undefined);
});
