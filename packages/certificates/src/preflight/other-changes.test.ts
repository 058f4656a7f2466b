import { expect, test } from 'vitest';
import { deletedObjects, hasOtherChange, objectsWithOtherChanges } from './other-changes.ts';
import { indexObjects, withoutVolatileMetadata } from './rendered-objects.ts';

const pem = (letter: string) =>
  `-----BEGIN CERTIFICATE-----\n${letter.repeat(64)}\n-----END CERTIFICATE-----\n`;
const [old, next, madeUp, partner] = [pem('A'), pem('B'), pem('C'), pem('D')];

test.for([
  ['the certificate', [old, old, next], false],
  ['a checksum of it', ['1', '1', '2'], false],
  ['a field that comes with it', [undefined, undefined, 'https'], false],
  ['one that the chart made up, which it displaces', [btoa(madeUp), btoa(partner), btoa(next)], false],
  ['one that the chart makes up anyway', [madeUp, partner, pem('E')], true],
  ['a password', ['1', '2', '3'], true],
  ['a password beside the certificate', [`1 ${old}`, `2 ${old}`, `3 ${next}`], true],
  ['an image', ['v1', 'v2', 'v2'], true],
  ['a field that the chart has lost', ['x', undefined, undefined], true],
  ['a list that has grown', [[1], [1, 2], [1, 2]], true],
])('%s', ([, [actual, unrotated, rotated], isOther]) => {
  const wrap = (value) => ({ spec: [{ value }] });
  const comparison = { actual: wrap(actual), unrotated: [wrap(unrotated)], rotated: wrap(rotated) };
  expect(hasOtherChange(comparison, [{ pem: next }])).toBe(isOther);
});

test('a bundle may not lose an authority that someone added by hand', () => {
  const loses = (actual: string) =>
    hasOtherChange({ actual, unrotated: [old], rotated: next }, [{ pem: next, before: old }]);
  expect([loses(old + next), loses(old + partner)]).toEqual([false, true]);
});

test('a Secret whose name follows its certificate is not lost, unless more goes with it', () => {
  const secret = (name: string, data: object) =>
    indexObjects([Object({ kind: 'Secret', metadata: { name }, data })], [], 'n');
  const lost = (data: object) =>
    deletedObjects(secret('a', data), secret('b', { crt: next }), [{ pem: next }]);
  expect([lost({ crt: old }), lost({ crt: old, password: 'x' })]).toEqual([[], ['Secret n/a']]);
});

test("a hook Job's name and the revision's number do not count, but its image does", () => {
  const job = (revision: string, image: string) => {
    const metadata = {
      name: `migrate-${revision}`,
      annotations: { 'helm.sh/hook': 'pre-upgrade', revision },
    };
    return withoutVolatileMetadata(indexObjects([], [{ kind: 'Job', metadata, image }], 'n'), []);
  };
  const changed = (image: string) =>
    objectsWithOtherChanges(
      { actual: job('1', 'v1'), unrotated: [job('2', image)], rotated: job('2', image) },
      [],
    );
  expect([changed('v1'), changed('v2')]).toEqual([[], ['Job n/hook-1']]);
});
