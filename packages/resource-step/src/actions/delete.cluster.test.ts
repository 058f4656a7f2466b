import { expect, onTestFinished, test } from 'vitest';
import { configMap, gooseKind, workspace } from '../cluster.fixture.ts';
import { relayed } from '../relay.fixture.ts';

const { namespace, start, run, succeed, put, find, edit, clientThatMay } = await workspace();
const deletion = (...flags: string[]) => ({ action: 'delete', flags });
const held = (name: string) => configMap(name, {}, { finalizers: ['example.com/hold'] });

test('waits until the object is gone, naming what holds it', async () => {
  await put(held('held'));
  const { done, says } = start(deletion('cm', 'held'));
  await says(`ConfigMap ${namespace}/held: waiting for deletion, held by finalizers: example.com/hold`);
  await edit('held', { metadata: { finalizers: null } });
  expect((await done).error).toBeUndefined();
});

test('waits no longer than --timeout, and not at all with --wait=false', async () => {
  await put(held('stuck'));
  await succeed(deletion('cm/stuck', '--wait=false'));
  const { error } = await run(deletion('cm/stuck', '--timeout=50ms'));
  expect(error).toMatchObject({ code: 'TimedOut', message: expect.stringContaining(`${namespace}/stuck`) });
});

test('a missing object is fine, unless --ignore-not-found=false', async () => {
  await succeed({ action: 'delete', manifest: configMap('absent') });
  expect((await run(deletion('cm/absent', '--ignore-not-found=false'))).error?.message).toContain('NotFound');
});

test('a repeat after a lost reply spares a successor', async () => {
  await put(configMap('phoenix'));
  const meanwhile = () => put(configMap('phoenix', { life: '2' }));
  const { client } = await relayed({ on: /^DELETE/, outcome: 'reply', meanwhile });
  await succeed(deletion('cm/phoenix'), { client });
  expect((await find('phoenix'))?.data).toEqual({ life: '2' });
});

test('takes what the selectors match, in the namespaces asked for', async () => {
  const other = await workspace();
  const labels = { of: namespace };
  await put(configMap('a', {}, { labels }), configMap('b', {}, { labels }), configMap('c'));
  await other.put(configMap('a', {}, { labels }), configMap('b'));
  const left = async () =>
    (await Promise.all([find('a'), find('b'), find('c'), other.find('a'), other.find('b')])).map((o) =>
      o ? 1 : 0,
    );
  await succeed(deletion('cm', '-l', `of=${namespace}`, '--field-selector=metadata.name=a'));
  expect(await left()).toEqual([0, 1, 1, 1, 1]);
  await succeed(deletion('cm,secret', '-A', '-l', `of=${namespace}`));
  expect(await left()).toEqual([0, 0, 1, 0, 1]);
  await succeed(deletion('cm', '--all', '-n', other.namespace));
  expect(await left()).toEqual([0, 0, 1, 0, 0]);
});

test('passes on the cascade and the grace period', async () => {
  await put(held('parent'), { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'sa' } });
  const spec = { nodeName: 'none', serviceAccountName: 'sa', containers: [{ name: 'a', image: 'a' }] };
  await put({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'pod' }, spec });
  await succeed(deletion('cm/parent', '--cascade=orphan', '--dry-run=server'));
  expect(await find('parent')).not.toHaveProperty('metadata.deletionTimestamp');
  await succeed(deletion('pod/pod', '--grace-period=0', '--wait=false', '--cascade', 'orphan'));
  expect(await find('pod', 'pod')).toHaveProperty('metadata.deletionGracePeriodSeconds', 1);
  await succeed(deletion('pod/pod', '--force'));
  expect(await find('pod', 'pod')).toBeUndefined();
});

test('a manifest may delete a definition before the objects of its kind', async () => {
  const { definition, goose } = gooseKind();
  const documents = [definition, goose('a')];
  await put(...documents);
  await succeed({ action: 'delete', documents });
  expect(await find(definition.metadata.name, 'crd')).toBeUndefined();
});

test('needs no right but to delete', async () => {
  const client = await clientThatMay('delete');
  onTestFinished(() => client.close());
  await put(configMap('blind'), held('blind-held'));
  const { done, says } = start(deletion('cm', 'blind', 'blind-held'), { client });
  await says('blind-held: waiting for deletion, held by finalizers: example.com/hold');
  expect(await find('blind')).toBeUndefined();
  await edit('blind-held', { metadata: { finalizers: null } });
  expect((await done).error).toBeUndefined();
});
