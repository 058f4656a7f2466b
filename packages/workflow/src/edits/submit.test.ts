import { expect, test } from 'vitest';
import { readStoredStatus } from '../status/compression.ts';
import { withArtifactKeys } from './artifact-keys.ts';
import { retried } from './retry.ts';
import { resubmitted, submitted } from './submit.ts';

test("an artifact argument takes another key in its template's store", () => {
  const artifacts = [
    { name: 'data', s3: { bucket: 'b', key: 'old' } },
    { name: 'other', raw: { data: 'a' } },
  ];
  const source = { kind: 'WorkflowTemplate', metadata: { name: 't' }, spec: { arguments: { artifacts } } };
  const given = (text: string) => withArtifactKeys(submitted(source, 0), source, [text]);
  expect(Object(given('data=a=b')).spec.arguments).toEqual({
    artifacts: [{ name: 'data', s3: { bucket: 'b', key: 'a=b' } }],
  });
  expect(() => given('date=new')).toThrow("no valid artifact argument 'date'");
  expect(() => given('other=new')).toThrow('has no key');
});

test.for([{ offloadNodeStatusVersion: 'fnv:1' }, { compressedNodes: 'KLUv/QBY' }])(
  'nodes that cannot be read are not taken for none: %j',
  async (fields) => {
    const workflow = { metadata: { name: 'wf' }, spec: {}, status: { phase: 'Failed', ...fields } };
    expect((await readStoredStatus(workflow)).status).toBeUndefined();
    expect(() => retried(workflow, {}, 0)).toThrow('its status cannot be read');
    expect(() => resubmitted(workflow, 'abc')).toThrow('its status cannot be read');
    expect(resubmitted(workflow)).not.toHaveProperty('status');
  },
);
