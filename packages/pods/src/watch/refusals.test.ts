import { BelayError } from '@belay/core';
import { expect, test } from 'vitest';
import { explainRefusal } from './refusals.ts';

test.each([
  [
    'error looking up service account apps/step: serviceaccount "step" not found',
    'create serviceaccount step -n apps',
  ],
  ['spec.containers[0].volumeMounts[0].name: Not found: "data"', 'Add the volume'],
  ['metadata.annotations: Too long: may not be more than 262144 bytes', 'A script may be up to 250 KiB'],
  ['violates PodSecurity "restricted:latest"', 'Change the template, or the policy'],
])("the refusal '%s' has a remedy", (reason, remedy) => {
  const manifest = { spec: { serviceAccountName: 'step' } };
  expect(explainRefusal(new BelayError('ApiRefused', reason), manifest, 'apps').remedy).toContain(remedy);
});
