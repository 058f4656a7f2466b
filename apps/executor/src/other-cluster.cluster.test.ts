import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { JsonObject } from '@belay/core';
import { expect, test } from 'vitest';
import { access, admin, kubectl, namespace, newTask } from './cluster.fixture.ts';
import { OtherCluster } from './other-cluster.ts';
import { envOf, run, temporaryFolder } from './program.fixture.ts';

// The other cluster is the same server here, and differs by the namespace of its context.
const there = `${namespace}-there`;
await kubectl('create', 'namespace', there);
const token = (await access.obtainCredential()).authorization?.replace('Bearer ', '');
const configFor = (user: object = { token }) =>
  JSON.stringify(
    {
      'current-context': 'c',
      clusters: [
        {
          name: 'c',
          cluster: {
            server: access.endpoint.server,
            'certificate-authority-data': btoa(access.endpoint.ca ?? ''),
          },
        },
      ],
      users: [{ name: 'u', user }],
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u', namespace: there } }],
    },
    undefined,
    2,
  );

const apply = async (apiVersion: string, kind: string, name: string, fields: JsonObject = {}) => {
  const target = { resource: await admin.discovery.resolveKind(apiVersion, kind), namespace, name };
  await admin.patch(
    target,
    'apply',
    { apiVersion, kind, metadata: { name }, ...fields },
    { query: { fieldManager: 'test' } },
  );
};
const store = (name: string, key: string, content: string | Buffer) =>
  apply('v1', 'Secret', name, { data: { [key]: Buffer.from(content).toString('base64') } });

/** Creates a ConfigMap that asks for an owner, as a pod with this token would. */
async function createIn(cluster: string, ownToken = token) {
  const { task } = await newTask({
    kind: 'resource',
    cluster,
    action: 'create',
    setOwnerReference: true,
    manifest: '{apiVersion: v1, kind: ConfigMap, metadata: {generateName: made-}}',
    outputs: [{ name: 'made', jqFilter: '[.metadata.namespace, .metadata.ownerReferences]' }],
  });
  const HOME = await temporaryFolder();
  await mkdir(join(HOME, '.kube'));
  await writeFile(join(HOME, '.kube/config'), configFor({ token: ownToken }));
  const { message, log } = await run('execute', { ...envOf({ ...task, format: 4 }), HOME });
  expect(message + log).not.toContain(token);
  return JSON.parse(message);
}
const madeThere = { phase: 'Succeeded', outputs: { parameters: [{ value: JSON.stringify([there, null]) }] } };

test.for([
  ['its own layout', '', 'kubeconfig', configFor()],
  ["Cluster API's layout", '-kubeconfig', 'value', configFor()],
  [
    'a file that PowerShell saved',
    '',
    'kubeconfig',
    Buffer.from(`\uFEFF${configFor().replaceAll('\n', '\r\n')}`, 'utf16le'),
  ],
] as const)(
  "with %s, the object goes to the context's namespace and has no owner",
  async ([, suffix, key, content]) => {
    const cluster = randomUUID();
    await store(cluster + suffix, key, content);
    expect(await createIn(cluster)).toMatchObject(madeThere);
  },
);

test("the Secret is read with the step's rights, which may name just that one", async () => {
  const rbac = 'rbac.authorization.k8s.io';
  await Promise.all([
    store('mine-kubeconfig', 'value', configFor()),
    store('theirs', 'kubeconfig', configFor()),
    apply('v1', 'ServiceAccount', 'step'),
    apply(`${rbac}/v1`, 'Role', 'step', {
      rules: [
        { apiGroups: [''], resources: ['secrets'], resourceNames: ['mine-kubeconfig'], verbs: ['get'] },
      ],
    }),
  ]);
  await apply(`${rbac}/v1`, 'RoleBinding', 'step', {
    roleRef: { apiGroup: rbac, kind: 'Role', name: 'step' },
    subjects: [{ kind: 'ServiceAccount', name: 'step', namespace }],
  });
  const own = (await kubectl('create', 'token', 'step', '-n', namespace)).stdout;
  await expect.poll(() => createIn('mine', own), { timeout: 60_000 }).toMatchObject(madeThere);
  expect(await createIn('theirs', own)).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining(`Secret ${namespace}/theirs may not be read`),
  });
});

test.for([
  ['unknown', undefined, 'unknown-kubeconfig does not exist'],
  ['arn:aws:eks:cluster/east', undefined, 'is not a valid name'],
  ['other-key', ['config', configFor()], "other-key has no key 'kubeconfig'"],
  [
    'with-file',
    ['kubeconfig', configFor({ token, tokenFile: 'token' })],
    "with-file: the kubeconfig's user 'u' may not name a file",
  ],
] as const)('the cluster %s is an Error', async ([cluster, entry, message]) => {
  if (entry) await store(cluster, entry[0], entry[1]);
  expect(await createIn(cluster)).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining(message),
  });
});

test('a token that is refused gives way to the one that the Secret has by then', async () => {
  await store('renewed', 'kubeconfig', configFor({ token: 'expired' }));
  const { signal } = new AbortController();
  await using other = await OtherCluster.open(
    'renewed',
    { client: admin, namespace, env: {} },
    { acted: false, signal },
  );
  await store('renewed', 'kubeconfig', configFor());
  expect(await other.client.request({ path: `/api/v1/namespaces/${there}` })).toMatchObject({
    kind: 'Namespace',
  });
});
