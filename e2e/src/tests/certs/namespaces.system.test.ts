import { test } from 'vitest';
import { certSite } from './site.fixture.ts';

test('a plan holds one release name in two namespaces, and a rotation reaches the one that it names', async (context) => {
  const { expect } = context;
  const [site, twin] = [await certSite(context), await certSite(context)];
  const [ca, tls] = [await site.authority('ca'), await site.leaf('web')];
  const app = { name: 'app', createNamespace: true, chart: './app', valuesFiles: ['values.json'] };
  site.write('values.json', JSON.stringify({ ca: ca.crt, tls }));
  site.plan({
    components: [app, { ...app, namespace: twin.namespace }],
    authority: { trustedBy: [], restart: [] },
    leaf: { component: `${twin.namespace}/app` },
  });
  for (const command of ['upgrade', 'certs check', 'certs rotate --yes'])
    expect(await site.belay(`${command} --plan plan.yaml -n ${twin.namespace}`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`since the default namespace is ${twin.namespace}`),
    });

  const flags = `--plan plan.yaml -n ${site.namespace}`;
  expect((await site.succeed(`upgrade ${flags}`)).stderr).toContain(`${twin.namespace}/app`);
  await site.succeed(`certs rotate --yes ${flags}`);
  expect([(await site.live()).crt === tls.crt, (await twin.live()).crt === tls.crt]).toEqual([true, false]);
  const { json } = await site.succeed(`upgrade ${flags} --only ${twin.namespace}/app -o json`);
  expect(json().components).toMatchObject([{ name: 'app', namespace: twin.namespace, revision: 2 }]);
});
