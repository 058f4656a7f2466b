import { KubeClient, loadAccess } from '@belay/kube';
import { afterAll, expect, inject, test, type TestContext } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { belay, scratchFolder } from '../../harness/belay.fixture.ts';
import { helmEnvironment, type HelmMajor } from '../../harness/helm.ts';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';
import { readSample, restore, samplePath } from './samples.fixture.ts';

const kubeconfig = inject('kubeconfig');
const kubectl = kubectlFor(kubeconfig);
const client = new KubeClient(await loadAccess({ kubeconfig }));
afterAll(() => client.close());

/** A Helm record names its namespace, so each sample has its own. `helm` is the one that wrote it. */
async function restored(context: TestContext, sample: string, helm: HelmMajor) {
  const { items } = readSample(sample);
  const { namespace } = items[0].metadata;
  await kubectl(['create', 'namespace', namespace]);
  const objects = await restore(client, items);
  const env = await helmEnvironment(helm, scratchFolder(context));
  const run = (...args: string[]) => belay([...args, '-n', namespace, '-o', 'json'], { kubeconfig, env });
  return {
    items,
    objects,
    run,
    inNamespace: (...args: string[]) => kubectl(['-n', namespace, ...args]),
    /** No revision is old enough to count as dead, so only one that is known as Belay's can be taken over. */
    upgrade: async () => {
      const flags = ['--set=message=three', '--stale-after=24h', '--deadline=2m'];
      const result = (await expectExit(0, run('upgrade', 'web', samplePath('chart'), ...flags))).json();
      const message = await kubectl([
        '-n',
        namespace,
        'get',
        'configmap/web',
        '-o',
        'jsonpath={.data.message}',
      ]);
      return { ...result, message };
    },
  };
}

test.concurrent("a pending record is known as Belay's by its writer label", async (context) => {
  const { items, run, inNamespace, upgrade } = await restored(context, 'helm-pending-upgrade.json', 4);
  const { name, labels } = items[1].metadata;
  // The control: without the label, it may be a live Helm's.
  await inNamespace('label', 'secret', name, 'belay/writer-');
  await expectExit(3, run('recover', 'web'));
  await inNamespace('label', 'secret', name, `belay/writer=${labels['belay/writer']}`);

  expect(await upgrade()).toMatchObject({ status: 'deployed', revision: 3, cleared: [2], message: 'three' });
});

test.concurrent("a dead Belay's Lease is taken over, and its claim names the pending rollback", async (context) => {
  const { items, objects, inNamespace, upgrade } = await restored(context, 'helm-pending-rollback.json', 3);
  // The server has given the record a new time of creation, so the claim's time moves with it.
  const shift =
    Date.parse(objects[2].metadata.creationTimestamp) - Date.parse(items[2].metadata.creationTimestamp);
  const claim = items
    .at(-1)
    .metadata.annotations['belay/claim'].replace(/\S+$/, (time: string) =>
      new Date(Date.parse(time) + shift).toISOString(),
    );
  await inNamespace('annotate', '--overwrite', 'lease/belay-helm-web', `belay/claim=${claim}`);

  expect(await upgrade()).toMatchObject({ status: 'deployed', revision: 4, cleared: [3], message: 'three' });
});

test.concurrent('a backup brings back the pending record, which can be recovered again', async (context) => {
  const { run, inNamespace, upgrade } = await restored(context, 'helm-recovered.json', 3);
  const releases = async () => (await expectExit(0, run('releases'))).json().releases;
  expect(await releases()).toMatchObject([{ revision: 2, state: 'failed' }]);
  await inNamespace('replace', '-f', samplePath('helm-backup.yaml'));
  expect(await releases()).toMatchObject([{ revision: 2, state: 'pending-upgrade', lastGood: 1 }]);

  expect(await upgrade()).toMatchObject({ status: 'deployed', revision: 3, cleared: [2], message: 'three' });
});

test.concurrent('a belay/v1 plan finds its releases current, and installs the same objects anew', async (context) => {
  const { run, inNamespace } = await restored(context, 'plan-releases.json', 4);
  const actions = async () => {
    const { components } = (await expectExit(0, run('upgrade', '--plan', samplePath('plan.yaml')))).json();
    return components.map(({ name, action }: Record<string, string>) => `${name} ${action}`);
  };
  const contents = () => inNamespace('get', 'configmaps', 'db', 'web', '-o', 'jsonpath={.items[*].data}');
  const before = await contents();
  expect(await actions()).toEqual(['db skipped', 'web skipped']);

  await inNamespace('delete', 'secrets,configmaps', '--all');
  expect(await actions()).toEqual(['db installed', 'web installed']);
  expect(await contents()).toBe(before);
});
