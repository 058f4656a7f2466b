import { expect, test, vi } from 'vitest';
import { admin, configMap, gooseKind, workspace } from '../cluster.fixture.ts';
import { undoResourceStep } from '../index.ts';

const { namespace, owner, start, run, succeed, put, find, edit, remove, clientThatMay } = await workspace();
const successCondition = 'data.state == ready';
const ready = { data: { state: 'ready' } };
const generated = { ...configMap(''), metadata: { generateName: 'made-' } };

function undo(
  action: string,
  documents: object[],
  marks: string[],
  { client = admin, flags = Array<string>() } = {},
) {
  const manifest = documents.map((document) => JSON.stringify(document)).join('\n---\n');
  const { signal } = new AbortController();
  const options = {
    client,
    namespace,
    owner,
    signal,
    mark: 'hook',
    onProgress: () => {},
    onWarning: () => {},
  };
  return undoResourceStep({ action, manifest, flags, outputs: [] }, marks, options);
}

test.each(['create', 'apply', 'replace', 'patch'])(
  'a resumed %s waits on, and writes nothing',
  async (action) => {
    const name = `resumed-${action}`;
    if (action === 'replace' || action === 'patch') await put(configMap(name));
    const step = {
      action,
      manifest: configMap(name, { state: 'waiting' }),
      successCondition,
      read: { state: '{.data.state}' },
    };
    const onActed = vi.fn();
    const first = start(step, { mark: name, onActed });
    await first.says('data.state');
    expect(onActed).toHaveBeenCalledOnce();
    first.stop.abort();
    await first.done;

    const changed = await edit(name, ready);
    expect((await succeed(step, { mark: name, acted: true })).outputs).toEqual({ state: 'ready' });
    expect(await find(name)).toEqual(changed);
  },
);

test('a resumed create finds the name that it generated', async () => {
  const step = { action: 'create', manifest: generated, read: { uid: '{.metadata.uid}' } };
  const { outputs } = await succeed(step, { mark: 'generated' });
  expect((await succeed(step, { mark: 'generated', acted: true })).outputs).toEqual(outputs);
});

test("a resumed create fails if its object has gone, or is now another's", async () => {
  const step = { action: 'create', manifest: configMap('lost') };
  await succeed(step, { mark: 'lost' });
  await remove('lost');
  expect((await run(step, { mark: 'lost', acted: true })).error?.code).toBe('ObjectDeleted');
  await put(configMap('lost'));
  expect((await run(step, { mark: 'lost', acted: true })).error?.code).toBe('ObjectDeleted');
});

test('an undo deletes what an apply created, and spares what it updated', async () => {
  await put(configMap('old'));
  const documents = [configMap('old', { a: 'b' }), configMap('new')];
  await succeed({ action: 'apply', documents }, { mark: 'applied' });
  expect((await undo('apply', documents, ['applied'])).error).toBeUndefined();
  expect(await find('new')).toBeUndefined();
  expect(await find('old')).toMatchObject({ data: { a: 'b' } });
});

test('an undo of a server-side apply says that it cannot', async () => {
  const { error } = await undo('apply', [configMap('unmarked')], ['m'], { flags: ['--server-side'] });
  expect(error?.message).toContain('nothing was deleted');
});

test('an undo deletes the generated objects of each of its marks, and of no other', async () => {
  const names = [];
  for (const mark of ['first', 'second', 'other']) {
    const { outputs } = await succeed(
      { action: 'create', manifest: generated, read: { name: '{.metadata.name}' } },
      { mark },
    );
    names.push(outputs.name ?? '');
  }
  await undo('create', [generated], ['second', 'first']);
  expect(await Promise.all(names.map((name) => find(name)))).toEqual([
    undefined,
    undefined,
    expect.anything(),
  ]);
});

test('an undo of what was never made succeeds, even of a kind that was never defined', async () => {
  expect(
    (await undo('create', [configMap('never'), gooseKind().goose('never')], ['never'])).error,
  ).toBeUndefined();
});

test('an undo that may not delete says so', async () => {
  await succeed({ action: 'create', manifest: configMap('kept') }, { mark: 'kept' });
  const client = await clientThatMay('get');
  const { error } = await undo('create', [configMap('kept')], ['kept'], { client });
  client.close();
  expect(error?.message).toContain('cannot delete');
});
