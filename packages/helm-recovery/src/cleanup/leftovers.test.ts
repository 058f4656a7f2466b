import { expect, test } from 'vitest';
import { keep, liveObject, owned, type ObjectExtras } from '../live/objects.fixture.ts';
import type { LiveObject } from '../live/objects.ts';
import { historyOf, record, writtenAt } from '../records/history.fixture.ts';
import { ReleaseRecord } from '../records/revision.ts';
import { disposalOf, earlierRevisions, reasonToSpare, wasMadeBy, type Leftover } from './leftovers.ts';

const at = (seconds: number) => new Date(writtenAt + seconds * 1000).toISOString();
const hook = { 'helm.sh/hook': 'pre-upgrade' };

test.for<[string, string, ObjectExtras, boolean]>([
  ['while it ran', 'ConfigMap', { createdAfter: 5 }, true],
  ['in the second that it began', 'ConfigMap', {}, true],
  ['before it', 'ConfigMap', { createdAfter: -1 }, false],
  ['between its failure and the next revision', 'ConfigMap', { createdAfter: 50 }, true],
  ['after the next revision began', 'ConfigMap', { createdAfter: 101 }, false],
  [
    'by another release',
    'ConfigMap',
    { annotations: { ...owned, 'meta.helm.sh/release-name': 'db' } },
    false,
  ],
  ['by hand', 'ConfigMap', { annotations: {} }, false],
  ['as a hook', 'batch/v1 Job', { annotations: hook }, true],
  [
    'as a hook that still runs',
    'batch/v1 Job',
    { annotations: hook, body: { status: { active: 1 } } },
    false,
  ],
  ['as a hook, after its failure', 'batch/v1 Job', { annotations: hook, createdAfter: 50 }, false],
])('whether a failed revision made an object that was created %s', ([, type, extras, made]) => {
  const failed = record(2, 'failed', { metadata: { managedFields: [{ time: at(10) }] } });
  const history = historyOf(failed, record(3, 'deployed', { metadata: { creationTimestamp: at(100) } }));
  expect(wasMadeBy(liveObject(type, extras), failed, history)).toBe(made);
});

const secret = (text: string, annotations = owned) =>
  liveObject('Secret', { annotations, body: { data: { key: btoa(text) } } });
const configMap = liveObject('ConfigMap');

test.for<[string, LiveObject, object, Leftover['spared']]>([
  ['a plain object', configMap, {}, undefined],
  ['one that is annotated keep', liveObject('ConfigMap', { annotations: keep }), { hasData: true }, 'keep'],
  [
    'one that the chart annotates keep',
    { ...configMap, declared: { metadata: { annotations: keep } } },
    {},
    'keep',
  ],
  ['one that holds data', liveObject('PersistentVolumeClaim'), { hasData: true }, 'data'],
  ['a generated password', secret('q8ZkT0aPmx'), {}, 'data'],
  ['a password from the values', secret('GivenPassw0rd'), {}, undefined],
  ['a Secret that is a hook', secret('plain', Object(hook)), {}, 'data'],
  [
    'one that a workload mounts',
    configMap,
    { deployed: [{ volumes: [{ configMap: { name: 'it' } }] }] },
    'in-use',
  ],
  [
    'a password that a working revision dropped',
    secret('q8ZkT0aPmx'),
    { failedRevision: undefined },
    undefined,
  ],
])('why clean-up spares %s', ([, object, more, reason]) => {
  const failedRevision = new ReleaseRecord({ config: { password: 'GivenPassw0rd' } });
  const facts = { release: historyOf(), hasData: false, failedRevision, deployed: [], ...more };
  expect(reasonToSpare(object, facts)).toBe(reason);
});

test.for<[Leftover['origin'], Leftover['spared'], string, string]>([
  ['failed', undefined, 'Upgrade complete', 'delete'],
  ['failed', 'data', 'Upgrade complete', 'warn'],
  ['failed', 'keep', 'Upgrade complete', 'warn'],
  ['failed', 'in-use', 'Upgrade complete', 'warn'],
  ['dropped', undefined, 'Upgrade complete', 'delete'],
  ['dropped', 'data', 'Upgrade complete', 'fail'],
  ['dropped', 'data', 'Rollback to 1', 'warn'],
  ['older', undefined, 'Upgrade complete', 'warn'],
  ['older', 'data', 'Upgrade complete', 'warn'],
])('a leftover of origin %s, spared for %s, after "%s": %s', ([origin, spared, description, disposal]) => {
  const final = record(3, 'deployed', { description });
  expect(disposalOf({ ...configMap, revision: 2, origin, spared }, final)).toBe(disposal);
});

test.for<[string[], number[], number[]]>([
  [
    ['1 superseded', '2 failed', '3 superseded: Preparing upgrade', '4 deployed'],
    [2, 3],
    [4, 1],
  ],
  [['1 failed', '2 superseded', '3 superseded', '4 deployed'], [1], [4, 3]],
  [['1 failed', '2 pending-install'], [1, 2], []],
])('of %j, clean-up looks at the failed %j and the working %j', ([lines, ...numbers]) => {
  const { failed, worked } = earlierRevisions(historyOf(...lines));
  expect([failed, worked].map((revisions) => revisions.map(({ number }) => number))).toEqual(numbers);
});
