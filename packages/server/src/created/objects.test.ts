import { expect, test } from 'vitest';
import { stateOf } from './objects.ts';

const madeBy = (uid: string) => ({ annotations: { 'belay/created-by': `${uid}/node/0` } });
const ownedBy = (uid: string) => ({ ownerReferences: [{ uid }] });

test.for([
  ['create', madeBy('ours'), 'created'],
  ['create', madeBy('ours-not'), 'other'],
  ['create', {}, 'other'],
  ['create', { deletionTimestamp: 'now' }, 'other'],
  ['create', { ...madeBy('ours'), deletionTimestamp: 'now' }, 'deleting'],
  ['apply', madeBy('ours'), 'created'],
  ['apply', madeBy('earlier'), 'exists'],
  ['apply', ownedBy('ours'), 'exists'],
  ['patch', {}, 'exists'],
  [undefined, ownedBy('ours'), 'created'],
  [undefined, ownedBy('earlier'), 'other'],
] as const)('after %s, an object with %j is %s', ([action, metadata, state]) => {
  expect(stateOf({ metadata }, 'ours', action)).toBe(state);
});
