import { expect, test } from 'vitest';
import { Outages } from '../index.ts';
import { errorOf, json, reset, standIn } from '../stand-in.fixture.ts';

const path = '/x';

test('a client that was idle during an outage outlasts the refusals of a server that is warming up', async () => {
  const outages = new Outages();
  const busy = await standIn([reset, json(200)], {}, { outages });
  const idle = await standIn([json(403), json(403), json(200, { ok: true })], {}, { outages });
  expect(await errorOf(idle.client.request({ path }))).toMatchObject({ status: 403 });
  await busy.client.request({ path });
  expect(await idle.client.request({ path })).toEqual({ ok: true });
});
