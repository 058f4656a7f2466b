import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { fileWith } from '../../harness/belay.fixture.ts';
import { completionsInBash } from './completion.fixture.ts';

test('bash completes commands, options, their values and files, with no cluster', async () => {
  const completed = {
    su: 'submit',
    'certs ro': 'certs rotate',
    'submit --wat': 'submit --watch',
    'list --output=y': 'list --output=yaml',
    'submit pro': 'submit provision.yaml',
    'get abs': 'get abs',
  };
  const cwd = dirname(fileWith('', 'provision.yaml'));
  expect(await completionsInBash(Object.keys(completed), { cwd })).toEqual(Object.values(completed));
});
