import { expect, test } from 'vitest';
import { keep, liveObject, owned, type ObjectExtras } from '../live/objects.fixture.ts';
import { historyOf, record } from '../records/history.fixture.ts';
import { mayRecreate } from './delete-immutable.ts';

test.for<[string, string, ObjectExtras, boolean]>([
  ['what the failed install made', 'Service', {}, true],
  ['what was there before it', 'Service', { createdAfter: -1 }, false],
  ["another owner's object", 'Service', { annotations: {} }, false],
  ['what is annotated keep', 'Service', { annotations: { ...owned, ...keep } }, false],
  ['a Secret', 'Secret', {}, false],
])('whether --atomic may recreate %s', ([, type, extras, may]) => {
  expect(mayRecreate(liveObject(type, extras).live, historyOf(), record(1, 'failed'))).toBe(may);
});
