// What needs an API server of its own: other flags, and being killed.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startSandbox } from '@belay/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { cluster, definitionOf, setValue, untilValue } from './cluster.fixture.ts';
import { loadAccess } from './index.ts';
import { clientOf, folderWith, kubeconfigOf } from './stand-in.fixture.ts';

test('a client with a certificate carries its writes and waits across a restart', async () => {
  const keys = folderWith({});
  const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=me/O=system:masters';
  execFileSync('openssl', request.split(' '), { cwd: keys, stdio: 'ignore' });
  const sandbox = await startSandbox({ apiServerFlags: [`--client-ca-file=${join(keys, 'cert')}`] });
  onTestFinished(() => sandbox.stop());
  const { server, ca } = (await loadAccess({ kubeconfig: sandbox.kubeconfig })).endpoint;
  const user = {
    'client-certificate': join(keys, 'cert'),
    'client-key-data': readFileSync(join(keys, 'key'), 'base64'),
  };
  const folder = folderWith({ ca, config: kubeconfigOf({ server, 'certificate-authority': 'ca' }, user) });
  const { access, client, put, maps } = await cluster(join(folder, 'config'));

  await put(
    'apiextensions.k8s.io/v1',
    'CustomResourceDefinition',
    'mice.a.example',
    definitionOf('a.example'),
  );
  const made = [await put('a.example/v1', 'Mouse', 'a'), await put('v1', 'ConfigMap', 'a')];
  const doomed = await put('v1', 'ConfigMap', 'doomed');
  // More followers than are read one by one after a gap.
  for (let count = 0; count < 25; count++) made.push(await put('v1', 'ConfigMap', `many-${count}`));
  const troubles = new Set<string>();
  const onRetry = ({ code }: { code: string }) => troubles.add(code);
  const streams = made.map(({ target, object }) => client.follow(target, { from: object, onRetry }));
  const changes = Promise.all(streams.map((states) => untilValue(states, 'after')));
  const deletion = untilValue(client.follow(doomed.target, { from: doomed.object }), undefined);
  const matching = client.awaitMatch(maps, { fieldSelector: 'metadata.name=during' });

  await sandbox.killApiServer();
  const during = Promise.all([
    put('v1', 'ConfigMap', 'during'),
    client.delete(doomed.target),
    ...made.map(({ target }) => client.find(target)),
  ]);
  await sandbox.startApiServer();
  const [created, , ...found] = await during;
  expect(found).toEqual(made.map(({ object }) => object));
  const changed = await Promise.all(made.map(({ target }) => setValue(client, target, 'after')));
  expect(await changes).toEqual(changed);
  expect([await deletion, await matching]).toEqual([undefined, [created.object]]);
  expect(troubles).toContain('Unreachable');

  // The new server has forgotten the versions from before, so a watch from one of them meets 410.
  const fresh = clientOf(access);
  const late = made
    .slice(0, 2)
    .map(({ target, object }) => untilValue(fresh.follow(target, { from: object }), 'after'));
  expect(await Promise.all(late)).toEqual(changed.slice(0, 2));
});
