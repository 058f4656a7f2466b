import { join } from 'node:path';
import { listAt, parseYaml, textAt } from '@belay/core';
import { describe, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { root } from '../../harness/paths.ts';
import { helm } from './namespace.fixture.ts';

const sso =
  'issuer=a rbac.enabled=true clientId.name=oidc clientId.key=a clientSecret.name=oidc clientSecret.key=b'
    .split(' ')
    .map((field) => `settings.sso.${field}`)
    .join();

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
    { values: 'resourceSteps=pod,server.webhookNamespaces={a}', scopes: ['a'] },
    { values: 'resourceSteps=pod,sso.secrets={a}', scopes: ['own'] },
    { values: 'resourceSteps=pod,sso.secrets={a},namespace=b', scopes: ['b'] },
    { values: 'resourceSteps=pod,sso.secrets={a},sso.delegation=true', scopes: ['everywhere'] },
  ])('$values allows token requests in $scopes', async ({ values, scopes }) => {
    const roles = parseYaml(await render(values)).filter(({ value }) =>
      listAt(value, 'rules').some((rule) => listAt(rule, 'resources').includes('serviceaccounts/token')),
    );
    expect(roles.map(({ value }) => textAt(value, 'metadata', 'namespace') ?? 'everywhere')).toEqual(scopes);
  });

  const rulesFor = async (values: string, resource: string) =>
    parseYaml(await render(values))
      .flatMap(({ value }) => listAt(value, 'rules'))
      .filter((rule) => listAt(rule, 'resources').includes(resource));

  test.for([
    { values: 'pullSecrets.readAll=false', rules: [] },
    { values: 'pullSecrets.names={a,b}', rules: [{ resourceNames: ['a', 'b'] }] },
    { values: 'pullSecrets.readAll=true', rules: [{}] },
  ])('$values allows reading the Secrets $rules', async ({ values, rules }) => {
    expect(await rulesFor(values, 'secrets')).toEqual(
      rules.map((rule) => ({ apiGroups: [''], resources: ['secrets'], verbs: ['get'], ...rule })),
    );
    expect(await rulesFor(values, 'serviceaccounts')).toHaveLength(rules.length);
  });

  test.for([
    { values: 'settings.persistence.postgresql.passwordSecret.name=login', name: 'login' },
    { values: 'existingConfigMap=argo,archive.secrets={login}', name: 'login' },
    { values: 'existingConfigMap=argo,sso.secrets={oidc}', name: 'oidc' },
    { values: sso, name: 'oidc' },
    { values: 'server.webhookNamespaces={a}', name: 'argo-workflows-webhook-clients' },
  ])('$values allows reading only the Secret $name', async ({ values, name }) => {
    expect(await rulesFor(values, 'secrets')).toMatchObject([{ resourceNames: [name], verbs: ['get'] }]);
  });

  test('only a controller of all namespaces may read ClusterWorkflowTemplates', async () => {
    expect(await rulesFor('instanceId=a', 'clusterworkflowtemplates')).toHaveLength(1);
    expect(await rulesFor('namespace=a', 'clusterworkflowtemplates')).toEqual([]);
    expect(await rulesFor('namespace=a', 'workflowtemplates')).not.toEqual([]);
  });

  test.for([
    { values: 'server.insecure=false', services: 0, flags: [] },
    { values: 'server.insecure=true', services: 1, flags: ['--insecure'] },
    { values: 'server.tlsSecret=tls', services: 1, flags: ['--tls-cert', '--tls-key', 'HTTPS'] },
  ])('$values gives the API $services Service', async ({ values, services, flags }) => {
    const text = await render(values);
    expect(parseYaml(text).filter(({ value }) => textAt(value, 'kind') === 'Service')).toHaveLength(services);
    expect([...new Set(text.match(/--insecure|--tls-\w+|HTTPS/g))]).toEqual(flags);
  });

  test.for([
    { values: 'server.insecure=true,server.tlsSecret=tls', names: 'both set' },
    { values: 'server.serviceType=LoadBalancer', names: 'would expose' },
    { values: 'pullSecrets.readAll=true,pullSecrets.names={a}', names: 'both set' },
    { values: 'monitoring.alerts=true', names: 'needs monitoring.serviceMonitor' },
    { values: 'monitoring.serviceMonitor=true,server.tlsSecret=tls', names: 'needs monitoring.tlsConfig' },
    { values: 'namespace=a,roles.aggregate=true', names: 'needs ClusterRoles' },
    { values: 'namespace=a,roles.executorNamespaces={b}', names: 'executorNamespaces lists b' },
    { values: 'sso.delegation=true', names: 'needs single sign-on' },
    { values: 'sso.delegationNamespaces={a}', names: 'needs sso.delegation' },
    { values: `${sso},settings.sso.rbac.enabled=false`, names: 'enabled' },
    { values: `${sso},settings.sso.redirectURL=a`, names: 'redirectURL' },
    { values: `${sso},settings.sso.clientSecret=text`, names: 'clientSecret' },
    { values: 'resourceSteps=never', names: 'resourceSteps' },
    { values: 'instanceID=typo', names: 'instanceID' },
    { values: 'settings.namespace=a', names: 'namespace' },
    { values: 'namespace=a,tokenNamespaces={b}', names: 'tokenNamespaces lists b' },
    { values: 'existingConfigMap=argo,settings.images.a.cmd={b}', names: 'both set' },
  ])('$values is refused', async ({ values, names }) => {
    await expect(render(values)).rejects.toThrow(new RegExp(`Error:[^]*${names}`));
  });
});
