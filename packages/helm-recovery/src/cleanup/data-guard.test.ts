import type { JsonObject } from '@belay/core';
import { expect, test } from 'vitest';
import { liveObject, withClaims } from '../live/objects.fixture.ts';
import { dataAtRisk, describeData, setsLosingClaims } from './data-guard.ts';

test.for<[string, JsonObject, string, string]>([
  ['PersistentVolumeClaim', {}, 'contents', 'PersistentVolumeClaim it'],
  ['PersistentVolume', {}, 'contents', 'PersistentVolume it'],
  ['Namespace', {}, 'contents', 'Namespace it'],
  [
    'apiextensions.k8s.io/v1 CustomResourceDefinition',
    {},
    'contents',
    'CustomResourceDefinition.apiextensions.k8s.io it',
  ],
  ['snapshot.storage.k8s.io/v1 VolumeSnapshot', {}, 'contents', 'VolumeSnapshot.snapshot.storage.k8s.io it'],
  [
    'apps/v1 StatefulSet',
    withClaims({ whenDeleted: 'Delete' }),
    'claims',
    'the claims of StatefulSet.apps it',
  ],
  ['apps/v1 StatefulSet', withClaims({ whenScaled: 'Delete' }), 'none', 'StatefulSet.apps it'],
  [
    'apps/v1 StatefulSet',
    { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } } },
    'none',
    'StatefulSet.apps it',
  ],
  ['db.example.com/v1 Postgres', {}, 'owned-claims', 'the claims of Postgres.db.example.com it'],
  ['networking.k8s.io/v1 Ingress', {}, 'none', 'Ingress.networking.k8s.io it'],
  ['ConfigMap', {}, 'none', 'ConfigMap it'],
])('what deleting a %s with %j would lose: %s', ([type, body, risk, description]) => {
  const object = liveObject(type, { body });
  expect([dataAtRisk(object.live), describeData(object)]).toEqual([risk, description]);
});

test.for([
  ['whenDeleted: Delete', 1, false],
  ['whenScaled: Delete', 1, true],
  ['whenScaled: Delete', 3, false],
  ['whenDeleted: Retain', 0, false],
] as const)(
  'a StatefulSet with %s that goes from 2 replicas to %i loses claims: %s',
  ([policy, replicas, loses]) => {
    const set = (count: number) =>
      `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: ${count}, volumeClaimTemplates: [{}], persistentVolumeClaimRetentionPolicy: {${policy}}}}`;
    expect(setsLosingClaims(set(2), replicas === 0 ? '' : set(replicas), 'shop')).toEqual(
      loses ? ['StatefulSet.apps db'] : [],
    );
  },
);
