import { expect, test } from 'vitest';
import { sidesOfDrift } from './repaired.ts';

const deployment = (spec: object) =>
  Object({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec });
const declared = deployment({ replicas: 1 });
const drift = { identity: 'Deployment.apps web', repaired: declared, exact: false };

test("drift that the server has not checked keeps the object's defaults", () => {
  const found = Object({ declared, live: deployment({ replicas: 5, revisionHistoryLimit: 10 }) });
  expect(sidesOfDrift([{ ...drift, found }])).toMatchObject({
    live: [found.live],
    repaired: [deployment({ replicas: 1, revisionHistoryLimit: 10 })],
  });
});

test('an object that is gone comes back as it is declared', () => {
  expect(sidesOfDrift([{ ...drift, found: undefined }])).toEqual({ live: [], repaired: [declared] });
});
