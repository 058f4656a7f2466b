import { getEventListeners } from 'node:events';
import { expect, test } from 'vitest';
import { configMaps, errorOf, json, reset, standIn, type Answer } from '../stand-in.fixture.ts';

const target = { resource: configMaps, namespace: 'a', name: 'b' };
const at = (resourceVersion: string, name = 'b') => ({
  metadata: { name, resourceVersion },
  data: { a: 'é' },
});
const line = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;
const events =
  (...lines: string[]): Answer =>
  (response) =>
    response.writeHead(200).write(lines.join(''));
const ending =
  (...lines: string[]): Answer =>
  (response) =>
    response.writeHead(200).end(lines.join(''));
const listed = (resourceVersion: string) => json(200, { metadata: { resourceVersion }, items: [] });

/** A server with a script for watches, and one answer each for lists and reads. */
async function scripted(
  watches: Answer[],
  { list = listed('20'), read = json(200, at('15')), watchSeconds = 600 } = {},
) {
  const versions: (string | null)[] = [];
  const route: Answer = (response, request) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://server');
    if (!searchParams.has('watch')) return (pathname.endsWith('/b') ? read : list)(response, request);
    versions.push(searchParams.get('resourceVersion'));
    return (watches[versions.length - 1] ?? events())(response, request);
  };
  const { client } = await standIn([route], {}, { watchSeconds, pollInterval: 10 });
  const states = client.follow(target, { from: at('10') });
  const until = async (version: string) => {
    const seen = [];
    while (seen.at(-1) !== version) {
      const { value } = await states.next();
      seen.push(Object(value?.metadata).resourceVersion);
    }
    return [...new Set(seen)];
  };
  return { client, states, until, versions };
}

test('old events and those of other objects are passed over', async () => {
  const { until } = await scripted([
    events(
      line('MODIFIED', at('9')),
      line('MODIFIED', at('10')),
      line('ADDED', at('11', 'c')),
      line('MODIFIED', at('100')),
    ),
  ]);
  expect(await until('100')).toEqual(['100']);
});

test('an event may be split anywhere', async () => {
  const trickle: Answer = (response) => {
    for (const byte of Buffer.from(line('MODIFIED', at('11')))) response.write(Buffer.of(byte));
  };
  expect((await (await scripted([trickle])).states.next()).value).toEqual(at('11'));
});

test('a watch that ends or breaks goes on from the last whole event or bookmark', async () => {
  const cut: Answer = (response) => response.write('{"type":"MODI', () => response.destroy());
  const { until, versions } = await scripted([
    ending(line('MODIFIED', at('11')), line('BOOKMARK', { metadata: { resourceVersion: '12' } })),
    cut,
    reset,
    json(429),
    json(503),
    events(line('MODIFIED', at('13'))),
  ]);
  expect(await until('13')).toEqual(['11', '13']);
  expect(versions).toEqual(['10', '12', '12', '12', '12', '12']);
});

test('a silent watch is replaced', async () => {
  const next = events(line('MODIFIED', at('11')));
  const { until, versions } = await scripted([events('\n'), ...Array(50).fill(next)], { watchSeconds: 0.2 });
  await until('11');
  expect(versions.slice(0, 2)).toEqual(['10', '10']);
});

test.each<[string, Answer]>([
  ['410 in the stream', ending(line('ERROR', { code: 410 }))],
  ['410 as the status', json(410)],
  ['504 in the stream', ending(line('ERROR', { code: 504 }))],
  ['a line that is not JSON', events('<html>\n')],
])('after %s the object is read, and the watch starts from a new list', async (_name, fault) => {
  const { until, versions } = await scripted([fault, events(line('MODIFIED', at('21')))]);
  expect((await until('21')).at(-1)).toBe('21');
  expect(versions).toEqual(['10', '20']);
});

test('a change that the server has forgotten is not missed', async () => {
  expect(await (await scripted([json(410)])).until('15')).toEqual(['15']);
});

test('only a read can say that an object is gone', async () => {
  const deleted = events(line('DELETED', at('11')));
  expect((await (await scripted([deleted])).states.next()).value).toEqual(at('15'));
  const read = json(404, { details: { name: 'b' } });
  expect(await (await scripted([deleted], { read })).states.next()).toEqual({
    done: false,
    value: undefined,
  });
});

test('versions that cannot be ordered are checked by a read', async () => {
  const { until } = await scripted([events(line('MODIFIED', at('opaque')))]);
  expect(await until('15')).toEqual(['15']);
});

test('close ends a follower', async () => {
  const { client, states, until } = await scripted([events(line('MODIFIED', at('11')))]);
  await until('11');
  const next = states.next();
  client.close();
  expect((await errorOf(next)).code).toBe('Interrupted');
});

test('an abort ends an idle follower with its reason, and leaves no listener', async () => {
  const { client } = await scripted([]);
  const stop = new AbortController();
  const next = client.follow(target, { from: at('10'), signal: stop.signal }).next();
  stop.abort('why');
  await expect(next).rejects.toBe('why');
  expect(getEventListeners(stop.signal, 'abort')).toEqual([]);
});

test('an object with nulls in its metadata ends neither a list nor a watch', async () => {
  const odd = { ...at('11'), metadata: { ...at('11').metadata, labels: null, deletionTimestamp: null } };
  const { client } = await standIn([
    json(200, { metadata: { resourceVersion: '10' }, items: [odd, at('9', 'c')] }),
    events(line('MODIFIED', odd), line('MODIFIED', at('12'))),
  ]);
  const { items } = await client.list(target);
  expect(items.map(({ metadata }) => metadata)).toEqual([at('11').metadata, at('9', 'c').metadata]);
  const changes = client.watch(target, { version: '10' });
  expect((await changes.next()).value.object).toEqual(at('11'));
  expect((await changes.next()).value.object).toEqual(at('12'));
});
