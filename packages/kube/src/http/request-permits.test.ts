import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { namespaceIn, RequestPermits } from './request-permits.ts';

test('requests that hang hold up only those for the same resource in the same namespace', async () => {
  const permits = new RequestPermits();
  const pods = '/api/v1/namespaces/a/pods';
  const [release] = await Promise.all(Array.from({ length: 32 }, () => permits.acquire(pods, undefined)));
  const onGranted = vi.fn();
  const others = ['/api/v1/namespaces/b/pods', '/apis/argoproj.io/v1alpha1/namespaces/a/workflows/w', '/api'];
  for (const path of [`${pods}/x`, `${pods}?dryRun=All`, ...others])
    void permits.acquire(path, undefined).then(() => onGranted(path));
  await nextTurn();
  expect(onGranted.mock.calls.flat()).toEqual(others);
  release?.();
  release?.();
  await nextTurn();
  expect(onGranted.mock.calls.flat()).toEqual([...others, `${pods}/x`]);
});

test.for([
  ['/api/v1/namespaces/a/pods/b', 'a'],
  ['/api/v1/namespaces/a', ''],
  ['/api/v1/pods', ''],
] as const)('%s is for the namespace %j', ([path, namespace]) => {
  expect(namespaceIn(path)).toBe(namespace);
});
