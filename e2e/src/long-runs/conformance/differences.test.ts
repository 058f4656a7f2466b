import { expect, test } from 'vitest';
import { differences } from './differences.ts';

const run = (name: string, step: object) => ({
  metadata: { name },
  status: {
    phase: 'Succeeded',
    nodes: {
      [name]: { name: `${name}.a`, type: 'Pod', phase: 'Succeeded', outputs: { result: name }, ...step },
    },
  },
});

test.for([
  [{}, []],
  [{ phase: 'Failed' }, ['WF.a: "Pod Succeeded" / "Pod Failed"']],
  [
    { outputs: { parameters: [{ name: 'p', value: '1' }] } },
    ['WF.a result: "WF" / none', 'WF.a output p: none / "1"'],
  ],
] as const)('a node with %j', ([change, found]) => {
  expect(differences(run('x-1', {}), run('x-2', change))).toEqual(found);
});
