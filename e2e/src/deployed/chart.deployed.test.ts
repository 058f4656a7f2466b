import { join } from 'node:path';
import { listAt, parseYaml, textAt } from '@belay/core';
import { describe, expect, test } from 'vitest';
import { root } from '../belay.fixture.ts';
import { helmMajors } from '../harness/helm.ts';
import { helm } from './tenant.fixture.ts';

describe.for(helmMajors)('with Helm %i', (major) => {
  const render = (values: string) =>
    helm(major, [
      'template',
      'belay',
      join(root, 'apps/controller/chart'),
      '--namespace=own',
      `--set=${values}`,
    ]);

  test.for([
    { values: 'resourceSteps=auto', scopes: ['everywhere'] },
    { values: 'namespace=a', scopes: ['a'] },
    { values: 'tokenNamespaces={a,b}', scopes: ['a', 'b'] },
    { values: 'resourceSteps=pod', scopes: [] },
    { values: 'resourceSteps=pod,tokenNamespaces={a}', scopes: [] },
  ])('$values allows token requests in $scopes', async ({ values, scopes }) => {
    const roles = parseYaml(await render(values)).filter(({ value }) =>
      listAt(value, 'rules').some((rule) => listAt(rule, 'resources').includes('serviceaccounts/token')),
    );
    expect(roles.map(({ value }) => textAt(value, 'metadata', 'namespace') ?? 'everywhere')).toEqual(scopes);
  });

  test.for([
    { values: 'resourceSteps=never', names: 'resourceSteps' },
    { values: 'instanceID=typo', names: 'instanceID' },
    { values: 'settings.namespace=a', names: 'namespace' },
    { values: 'namespace=a,tokenNamespaces={b}', names: 'tokenNamespaces lists b' },
    { values: 'existingConfigMap=argo,settings.images.a.cmd={b}', names: 'both set' },
  ])('$values is refused', async ({ values, names }) => {
    await expect(render(values)).rejects.toThrow(new RegExp(`Error:[^]*${names}`));
  });
});
