import { expect, test } from 'vitest';
import { record } from './history.fixture.ts';
import { revisionOf, withBody, withInfo } from './revision.ts';

test("Go's nulls and fields of a wrong type read as absent, and are written back as they were", () => {
  const body = {
    config: null,
    chart: { values: null, files: null },
    hooks: [{ events: null, last_run: { phase: '' } }],
    manifest: 1,
  };
  const revision = record(1, 'pending-install', { body });
  expect([revision.values, revision.defaults, revision.manifest, revision.chartTexts('files')]).toEqual([
    {},
    {},
    '',
    [],
  ]);
  expect(revision.hooks).toEqual([{ manifest: '', events: [], deletePolicies: [], phase: undefined }]);

  const edited = revisionOf(withBody(revision, withInfo(revision, { status: 'failed' }).body));
  expect(edited.body).toEqual({ ...revision.body, info: { status: 'failed' } });
  expect(edited.labels).toEqual({ ...revision.labels, status: 'failed' });
});
