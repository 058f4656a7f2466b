import { expect, test } from 'vitest';
import { certSite } from './site.fixture.ts';

test('no later upgrade trusts a replaced authority again, unless the rotations are forgotten', async (context) => {
  const site = await certSite(context, 3);
  const [ca, tls, other] = [
    await site.authority('ca'),
    await site.leaf('web'),
    await site.authority('other'),
  ];
  await site.install({ ca: ca.crt, tls, colour: 'green' });
  for (const flags of ['', ' --finish'])
    await site.succeed(`certs rotate --plan plan.yaml --ca ca --yes${flags}`);
  const rotated = await site.live();
  const upgrade = `upgrade app ./app -n ${site.namespace}`;

  expect((await site.succeed(`${upgrade} -f values.json --dry-run`)).stdout).toContain('differ: 0');
  await site.succeed(`${upgrade} -f values.json --set colour=blue`);
  site.write('empty.yaml', '# nothing\n');
  await site.succeed(`${upgrade} -f empty.yaml`);
  expect(await site.live()).toEqual({ ...rotated, colour: 'blue' });

  site.write('bundle.json', JSON.stringify({ ca: other.crt + ca.crt }));
  await site.refuses(
    `${upgrade} -f values.json -f bundle.json`,
    /value ca holds a certificate that a rotation has replaced/,
  );

  expect(await site.helm('uninstall app')).toBe(0);
  for (const line of [`${upgrade} -f values.json`, 'upgrade --plan plan.yaml'])
    await site.refuses(line, /value ca, tls.crt holds .* kubectl delete configmap belay-certs-app/);
  await site.refuses(upgrade, /went with the release/);

  await site.kubectl('delete configmap belay-certs-app');
  await site.succeed(`${upgrade} -f values.json`);
  expect((await site.live()).ca).toBe(ca.crt);
});

test('a rotation leaves alone what a failed revision left', async (context) => {
  const site = await certSite(context, 3);
  await site.install({ ca: (await site.authority('ca')).crt, tls: await site.leaf('web') });
  const stray = (name: string) => `---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}\n`;
  site.extend(stray('left') + stray('Not_A_Name'));
  expect(await site.helm('upgrade app ./app')).toBe(1);
  site.extend('');
  expect(await site.helm('upgrade app ./app')).toBe(0);

  await site.succeed('certs rotate --plan plan.yaml --yes');
  expect(await site.kubectl('get configmap left -o name')).toContain('configmap/left');
});
