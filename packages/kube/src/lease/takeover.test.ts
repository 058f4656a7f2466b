import { expect, test } from 'vitest';
import { claimIn, heldBy, withDuration } from './record.ts';
import { blockingHolder } from './takeover.ts';

const now = Date.parse('2030-01-01T00:00:00Z');
const renewed = (secondsAgo: number, holder = 'other') =>
  heldBy(holder, { metadata: { resourceVersion: '7' } }, undefined, now - secondsAgo * 1000);
const seen = (fields = {}) => ({
  identity: 'other',
  resourceVersion: '7',
  changedAt: 0,
  waited: 0,
  alive: false,
  ...fields,
});

test.each([
  ['no Lease', undefined, undefined, {}, 'take'],
  ['a released Lease', renewed(0, ''), undefined, {}, 'take'],
  ['our own Lease', renewed(0, 'me'), undefined, {}, 'take'],
  ['an expired Lease, at first sight', renewed(3600), undefined, {}, 'wait'],
  ['an expired Lease, watched for less than its duration', renewed(3600), seen({ waited: 9750 }), {}, 'wait'],
  ['an expired Lease, watched for its duration', renewed(10), seen({ waited: 10_000 }), {}, 'take'],
  [
    'a Lease that has not expired, however long it was watched',
    renewed(9),
    seen({ waited: 60_000 }),
    {},
    'wait',
  ],
  [
    'a renewal by a holder whose clock is behind',
    renewed(3600),
    seen({ resourceVersion: '6', waited: 10_000 }),
    {},
    'alive',
  ],
  ['a holder that renewed earlier', renewed(5), seen({ alive: true }), {}, 'alive'],
  ['a Lease held far into the future', renewed(-60), undefined, {}, 'alive'],
  ['time lost to an outage', renewed(60), seen(), { monotonicTime: 60_000 }, 'wait'],
  ['the same, when holders are fenced', renewed(60), seen(), { monotonicTime: 60_000, fenced: true }, 'take'],
  [
    'a fenced holder with a long duration, whose clock is behind',
    withDuration(renewed(3600), 90),
    seen(),
    { monotonicTime: 60_000, fenced: true },
    'wait',
  ],
  [
    'a fenced holder, at first sight',
    renewed(60),
    undefined,
    { monotonicTime: 60_000, fenced: true },
    'wait',
  ],
  [
    'a fenced holder that renews',
    renewed(60),
    seen({ resourceVersion: '6' }),
    { monotonicTime: 60_000, fenced: true },
    'alive',
  ],
])('%s', (...[, lease, previous, candidate, expected]) => {
  const me = { identity: 'me', fenced: false, monotonicTime: 0, serverTime: now, ...candidate };
  const holder = blockingHolder(lease, previous, me);
  expect(holder === undefined ? 'take' : holder.alive ? 'alive' : 'wait').toBe(expected);
});

test('a renewal keeps the time of acquiring and other annotations, and a new holder starts anew', () => {
  const first = heldBy('me', { metadata: { annotations: { theirs: 'x' } } }, 'claim', now);
  const second = heldBy('me', first, undefined, now + 1000);
  expect([claimIn(first), second.metadata.annotations]).toEqual(['claim', { theirs: 'x' }]);
  expect(second.spec).toMatchObject({
    acquireTime: '2030-01-01T00:00:00.000000Z',
    renewTime: '2030-01-01T00:00:01.000000Z',
  });
  expect(heldBy('other', second, undefined, now + 2000).spec?.acquireTime).toBe(
    '2030-01-01T00:00:02.000000Z',
  );
});
