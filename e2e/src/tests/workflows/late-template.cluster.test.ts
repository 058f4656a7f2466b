import { expect, inject, test } from 'vitest';
import { belay } from '../../harness/belay.fixture.ts';
import { calledByTag } from './late-template.fixture.ts';

const resource = { action: 'get', flags: ['namespace', 'default'] };

test.for<[object, number, RegExp]>([
  [{ suspend: {} }, 1, /\(template it\)\W+suspend: has no duration, and would wait for ever/],
  [{ resource, sidecars: [{ name: 'a', image: 'a' }] }, 1, /sidecars: needs an executor pod/],
  [{ resource, serviceAccountName: 'a' }, 0, /warning: .*serviceAccountName: is unused/],
])('belay run reviews the template %j when a tag leads to it', async ([fields, status, message]) => {
  const stdin = calledByTag({ name: 'it', ...fields });
  expect(await belay(['run', '-'], { kubeconfig: inject('kubeconfig'), stdin })).toMatchObject({
    status,
    stderr: expect.stringMatching(message),
  });
});

test('a container that a tag leads to does not wait for a node in the sandbox', async () => {
  const fields = { container: { image: 'a', command: ['a'] } };
  expect(
    await belay(['run', '-', '--sandbox'], { stdin: calledByTag({ name: 'it', ...fields }) }),
  ).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the sandbox has no node'),
  });
});
