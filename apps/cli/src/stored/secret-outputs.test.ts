import { Secrets } from '@belay/core';
import { expect, test } from 'vitest';
import { concealSecretOutputs } from './secret-outputs.ts';

test.for([
  [{ resource: { flags: ['secret/login'] } }, undefined, '(hidden)'],
  [{ resource: { manifest: 'kind: {{inputs.parameters.kind}}' } }, 'Secret', '(hidden)'],
  [{ resource: { manifest: 'kind: Service' } }, undefined, 'hunter22'],
])('the output of %j with the input %s shows as %s', ([template, value, shown]) => {
  const workflow = Object({ spec: { templates: [{ name: 'read', ...Object(template) }] } });
  const outputs = { parameters: [{ name: 'out', value: btoa('hunter22') }] };
  const node = Object({ templateName: 'read', inputs: { parameters: [{ name: 'kind', value }] }, outputs });
  const secrets = new Secrets();
  concealSecretOutputs(workflow, { nodes: { node } }, { secrets });
  expect(secrets.conceal('hunter22')).toBe(shown);
});
