import { stringifyJson } from '@belay/core';
import { expect, test } from 'vitest';
import { actorPatch, attribution, labelValueOf, withActor } from './attribution.ts';

const argo = 'workflows.argoproj.io';
const person = { subject: 'auth0|17', email: 'alice@example.com', preferredUsername: 'Alice B' };

test.for([
  ['system:serviceaccount:shop:deployer', 'system-serviceaccount-shop-deployer'],
  ['|é😀a|', 'a'],
  ['a😀b', 'a-b'],
  [`${'a'.repeat(10)}-${'b'.repeat(62)}`, 'b'.repeat(62)],
])('%s in a label is %s', ([text, value]) => {
  expect(labelValueOf(text)).toBe(value);
});

test("a token's action leaves none of the labels of the person who acted before", () => {
  const stopped = withActor({ metadata: { labels: { team: 'a' } } }, 'Suspend', person);
  expect(Object(stopped).metadata.labels).toEqual({
    team: 'a',
    [`${argo}/action`]: 'Suspend',
    [`${argo}/actor`]: 'auth0-17',
    [`${argo}/actor-email`]: 'alice.at.example.com',
    [`${argo}/actor-preferred-username`]: 'Alice-B',
  });
  expect(stringifyJson(withActor(stopped, 'Resume', { subject: 'ci' }))).not.toMatch(/alice/i);
  expect(actorPatch('Stop', { subject: 'ci' })[`${argo}/actor-email`]).toBeNull();
});

test('a message names the caller as Go prints a map', () => {
  expect([attribution('Resumed', person), attribution('Resumed', { subject: 'ci' })]).toEqual([
    'Resumed by: map[Email:alice@example.com PreferredUsername:Alice B User:auth0|17]',
    'Resumed by: map[User:ci]',
  ]);
});
