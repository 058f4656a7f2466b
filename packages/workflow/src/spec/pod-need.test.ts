import { expect, test } from 'vitest';
import { simulate } from '../engine/simulation.fixture.ts';

test.for([
  ['{terminationGracePeriodSeconds: 10, nodeSelector: {a: b}, securityContext: {runAsUser: 1}}', undefined],
  [
    '{containers: [{name: main, resources: {limits: {cpu: 1}}}], initContainers: [{name: init, resources: {}}]}',
    undefined,
  ],
  ['{serviceAccountName: other}', 'serviceAccountName'],
  ['{automountServiceAccountToken: false}', 'automountServiceAccountToken'],
  ['{activeDeadlineSeconds: 5}', 'activeDeadlineSeconds'],
  ['{containers: [{name: main, env: [{name: KUBECONFIG, value: /other}]}]}', 'containers.env'],
  ['{containers: [{name: proxy, resources: {}}]}', 'containers'],
  ['{fieldOfALaterVersion: 1}', 'fieldOfALaterVersion'],
])('the patch %s gives a resource step a pod for %s', async ([podSpecPatch, field]) => {
  const run = await simulate({ podSpecPatch, entrypoint: 'ok' });
  expect(run.starts.map(({ pod }) => pod.requiredBecause)).toEqual([field && `a podSpecPatch sets ${field}`]);
});
