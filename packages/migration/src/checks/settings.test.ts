import { expect, test } from 'vitest';
import { reviewSettings } from './settings.ts';

test('one refusal hides no other, and only what has no effect is dropped', () => {
  const data = {
    instanceID: '007',
    parallelism: 'many',
    initialDelay: '5s',
    mainContainer: 'a: [',
    links: '- name: logs',
    executor: '{args: [-v], resources: {}}',
    namespaceParallelism: '3',
  };
  const { findings, kept, instanceId, config } = reviewSettings(data, 'settings');
  expect(findings.map(({ severity, message }) => `${severity} ${/^[\w.]+/.exec(message)?.[0]}`)).toEqual([
    'error mainContainer',
    'error parallelism',
    'error initialDelay',
    'warning links',
    'warning executor.args',
  ]);
  expect(kept).toEqual({ ...data, links: undefined, executor: { resources: {} }, namespaceParallelism: 3 });
  expect([instanceId, config.namespaceParallelism]).toEqual(['007', 3]);
});

test('settings under one key are the same as settings under their own', () => {
  const own = reviewSettings(
    { namespace: 'shop', kubeConfig: '{secretName: a}', navColor: 'red' },
    'settings',
  );
  const whole = reviewSettings(
    { config: 'namespace: shop\nkubeConfig: {secretName: a}\nnavColor: red' },
    'settings',
  );
  expect(whole).toEqual(own);
  expect(whole.findings).toHaveLength(2);
});

test.for([
  [true, 'warning', /carried over/],
  [false, 'error', /sso.rbac must have enabled: true/],
] as const)(
  'single sign-on is kept, and with rbac.enabled %s it gets a %s',
  ([enabled, severity, message]) => {
    const key = { name: 'oidc', key: 'id' };
    const sso = { issuer: 'https://login.example.com', clientId: key, clientSecret: key, rbac: { enabled } };
    expect(reviewSettings({ sso: JSON.stringify(sso) }, 'settings')).toMatchObject({
      kept: { sso },
      findings: [{ severity, message: expect.stringMatching(message) }],
    });
  },
);
