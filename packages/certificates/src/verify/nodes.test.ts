import { expect, test } from 'vitest';
import { journalOf, pem, pemPair, x509Of } from '../pki.fixture.ts';
import { renewedNodes } from './nodes.ts';

const request = (issued: string, signer = 'kube-apiserver-client-kubelet') => ({
  metadata: {},
  spec: { signerName: `kubernetes.io/${signer}` },
  status: { certificate: btoa(pem(issued)) },
});

test.for([
  ['a request that the new authority signed', [request('newNode')], {}, ['b']],
  ['a request that the old authority signed', [request('oldNode')], {}, []],
  ['a request that is pending', [request('')], {}, []],
  ['a serving certificate', [request('newNode', 'kubelet-serving')], {}, []],
  ['a leaf of the plan', [], { leaves: [{ name: 'b', ...pemPair('newNode') }] }, ['b']],
  ['what an earlier run saw', [request('newNode')], { nodes: ['c', 'b'] }, ['c', 'b']],
] as const)('the nodes shown by %s', ([, requests, fields, expected]) => {
  expect(renewedNodes(requests, x509Of('next'), Object({ ...journalOf('replace'), ...fields }))).toEqual(
    expected,
  );
});
