import { test } from 'vitest';
import { certWorkspace } from './workspace.fixture.ts';

test('a plan holds one release name in two namespaces, and a rotation reaches the one that it names', async (context) => {
  const { expect } = context;
  const [workspace, other] = [await certWorkspace(context), await certWorkspace(context)];
  const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
  const app = { name: 'app', createNamespace: true, chart: './app', valuesFiles: ['values.json'] };
  workspace.write('values.json', JSON.stringify({ ca: ca.crt, tls }));
  workspace.plan({
    components: [app, { ...app, namespace: other.namespace }],
    authority: { trustedBy: [], restart: [] },
    leaf: { component: `${other.namespace}/app` },
  });
  for (const command of ['upgrade', 'certs check', 'certs rotate --yes'])
    expect(await workspace.belay(`${command} --plan plan.yaml -n ${other.namespace}`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`since the default namespace is ${other.namespace}`),
    });

  const flags = `--plan plan.yaml -n ${workspace.namespace}`;
  expect((await workspace.succeed(`upgrade ${flags}`)).stderr).toContain(`${other.namespace}/app`);
  await workspace.succeed(`certs rotate --yes ${flags}`);
  expect([(await workspace.live()).crt === tls.crt, (await other.live()).crt === tls.crt]).toEqual([
    true,
    false,
  ]);
  const { json } = await workspace.succeed(`upgrade ${flags} --only ${other.namespace}/app -o json`);
  expect(json().components).toMatchObject([{ name: 'app', namespace: other.namespace, revision: 2 }]);
});
