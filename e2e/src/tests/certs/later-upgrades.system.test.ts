import { expect, test } from 'vitest';
import { certWorkspace } from './workspace.fixture.ts';

test('no later upgrade trusts a replaced authority again, unless the rotations are forgotten', async (context) => {
  const workspace = await certWorkspace(context, 3);
  const [ca, tls, other] = [
    await workspace.authority('ca'),
    await workspace.leaf('web'),
    await workspace.authority('other'),
  ];
  await workspace.install({ ca: ca.crt, tls, colour: 'green' });
  for (const flags of ['', ' --finish'])
    await workspace.succeed(`certs rotate --plan plan.yaml --ca ca --yes${flags}`);
  const rotated = await workspace.live();
  const upgrade = `upgrade app ./app -n ${workspace.namespace}`;

  expect((await workspace.succeed(`${upgrade} -f values.json --dry-run`)).stdout).toContain('differ: 0');
  await workspace.succeed(`${upgrade} -f values.json --set colour=blue`);
  workspace.write('empty.yaml', '# nothing\n');
  await workspace.succeed(`${upgrade} -f empty.yaml`);
  expect(await workspace.live()).toEqual({ ...rotated, colour: 'blue' });

  workspace.write('bundle.json', JSON.stringify({ ca: other.crt + ca.crt }));
  await workspace.refuses(
    `${upgrade} -f values.json -f bundle.json`,
    /value ca holds a certificate that a rotation has replaced/,
  );

  expect(await workspace.helm('uninstall app')).toBe(0);
  for (const line of [`${upgrade} -f values.json`, 'upgrade --plan plan.yaml'])
    await workspace.refuses(line, /value ca, tls.crt holds .* kubectl delete configmap belay-certs-app/);
  await workspace.refuses(upgrade, /went with the release/);

  await workspace.kubectl('delete configmap belay-certs-app');
  await workspace.succeed(`${upgrade} -f values.json`);
  expect((await workspace.live()).ca).toBe(ca.crt);
});

test('a rotation leaves alone what a failed revision left', async (context) => {
  const workspace = await certWorkspace(context, 3);
  await workspace.install({ ca: (await workspace.authority('ca')).crt, tls: await workspace.leaf('web') });
  const stray = (name: string) => `---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}\n`;
  workspace.extend(stray('left') + stray('Not_A_Name'));
  expect(await workspace.helm('upgrade app ./app')).toBe(1);
  workspace.extend('');
  expect(await workspace.helm('upgrade app ./app')).toBe(0);

  await workspace.succeed('certs rotate --plan plan.yaml --yes');
  expect(await workspace.kubectl('get configmap left -o name')).toContain('configmap/left');
});
