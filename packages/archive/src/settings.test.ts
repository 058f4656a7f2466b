import { checkShape, formatPath } from '@belay/core';
import { expect, test } from 'vitest';
import { awaitsArchive, awaitsArchiveSelector } from './selection.ts';
import { persistenceSchema } from './settings.ts';

const secret = { name: 'database', key: 'key' };
const postgresql = { host: 'database', database: 'argo', userNameSecret: secret, passwordSecret: secret };
const read = (fields: object) => checkShape(persistenceSchema, { archive: true, postgresql, ...fields });

test.for([
  [{ mysql: { host: 'database' } }, 'mysql is not supported by Belay'],
  [{ nodeStatusOffLoad: true }, 'nodeStatusOffLoad is not supported by Belay'],
  [
    { postgresql: { ...postgresql, awsRDSToken: { enabled: true } } },
    'postgresql.awsRDSToken is not supported',
  ],
  [{ postgresql: { ...postgresql, tableName: 'a; b' } }, 'postgresql.tableName must be a plain SQL name'],
  [{ postgresql: undefined }, 'needs postgresql'],
  [{ archiveTTL: '7 days' }, 'archiveTTL must be a time'],
  [{ archiveTtl: '7d' }, "Did you mean 'archiveTTL'"],
  [
    { archiveLabelSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } },
    'archiveLabelSelector needs valid',
  ],
] as const)('%j is refused', ([fields, message]) => {
  const problems = read(fields).problems.map((problem) => `${formatPath(problem.path)} ${problem.message}`);
  expect(problems.join()).toContain(message);
});

test('times are read as Argo writes them', () => {
  const { value } = read({
    archiveTTL: '7d',
    nodeStatusOffLoad: false,
    connectionPool: { connMaxLifetime: '0s' },
  });
  expect(value).toMatchObject({ archiveTTL: 7 * 86_400_000, connectionPool: { connMaxLifetime: 0 } });
});

const status = 'workflows.argoproj.io/workflow-archiving-status';
const archiveLabelSelector = { matchLabels: { keep: 'true' } };

test.for([
  [{}, {}, true],
  [{}, { [status]: 'Pending' }, true],
  [{}, { [status]: 'Archived' }, false],
  [{ archive: false }, { [status]: 'Pending' }, false],
  [{ archiveLabelSelector }, { keep: 'true' }, true],
  [{ archiveLabelSelector }, {}, false],
] as const)('under %j, a workflow with the labels %j awaits the archive: %s', ([fields, labels, awaits]) => {
  expect(awaitsArchive(read(fields).value, labels)).toBe(awaits);
});

test('without the setting, only a workflow that is marked Pending is kept', () => {
  expect([{ [status]: 'Pending' }, {}].map((labels) => awaitsArchive(undefined, labels))).toEqual([
    true,
    false,
  ]);
});

test('the same rule is a label selector', () => {
  expect(awaitsArchiveSelector(read({ archiveLabelSelector }).value)).toBe(
    `${status} notin (Archived),keep in (true)`,
  );
  expect(awaitsArchiveSelector(undefined)).toBeUndefined();
});
