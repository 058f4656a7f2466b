import { expect, test } from 'vitest';
import { liveObject, withClaims } from '../live/objects.fixture.ts';
import type { LiveObject } from '../live/objects.ts';
import { historyOf, record } from '../records/history.fixture.ts';
import { rollbackEffect } from './check-rollback.ts';

const claim = liveObject('PersistentVolumeClaim');
const password = liveObject('Secret', { body: { data: { key: btoa('q8ZkT0aPmx') } } });
const [claimName, sets] = [claim.identity, 'the claims of StatefulSet.apps it'];

function revision(number: number, replicas: number) {
  const { declared } = liveObject('apps/v1 StatefulSet', {
    body: withClaims({ whenScaled: 'Delete' }, replicas),
  });
  return record(number, 'failed', { body: { manifest: JSON.stringify(declared) } });
}

test.for<[string, LiveObject[], { keepData?: true; replicas?: number }, Record<string, string[]>]>([
  ['a plain object is deleted', [liveObject('ConfigMap')], {}, { deleted: ['ConfigMap it'] }],
  ['a claim would be lost', [claim], {}, { kept: [claimName], lost: [claimName] }],
  ['a claim is kept under --atomic', [claim], { keepData: true }, { kept: [claimName] }],
  ['a generated password is kept', [password], {}, { kept: ['Secret it'] }],
  ['a scale-down would lose claims', [], { replicas: 2 }, { lost: [sets] }],
  [
    'a scale-down would lose claims even under --atomic',
    [],
    { replicas: 2, keepData: true },
    { lost: [sets] },
  ],
])('in a rollback, %s', ([, toDelete, { keepData = false, replicas = 1 }, expected]) => {
  const target = revision(1, 1);
  const withData = toDelete.filter((object) => object === claim);
  const effect = rollbackEffect(historyOf(target, revision(2, replicas)), target, {
    toDelete,
    withData,
    keepData,
  });
  expect({ ...effect, kept: effect.kept.map(({ identity }) => identity) }).toEqual({
    deleted: [],
    kept: [],
    lost: [],
    ...expected,
  });
});
