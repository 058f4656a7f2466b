import { expect, test } from 'vitest';
import { belay, fileWith } from '../../harness/belay.fixture.ts';

const heading = 'apiVersion: belay/v1\nkind: UpgradePlan\ncomponents:\n';
const sound = `${heading}  - {name: api, chart: ./api}\n`;

test('lint places every problem of a plan, and opens no chart', async () => {
  const broken = fileWith(
    `${sound}  - name: web\n    chart: ./web\n    needs: [apo]\n    timeout: soon\n`,
    'plan.yaml',
  );
  const result = await belay(['lint', fileWith(sound), broken, '-o', 'json']);
  expect(result.status).toBe(1);
  expect(result.json().problems).toMatchObject([
    { file: broken, line: 7, path: 'components[1].needs[0]' },
    { file: broken, line: 8, path: 'components[1].timeout' },
  ]);
});

test.each([
  [sound, ['--set', 'password=swordfish', '--wait'], '--set, --wait cannot be used with --plan'],
  [sound, ['web', './chart'], '--plan takes no release and no chart'],
  [sound, ['--only', 'apo'], "the plan has no component 'apo'. Did you mean 'api'?"],
  [`${sound}---\n${sound}`, [], ':6:1: error: a plan file holds one plan'],
  ['kind: ConfigMap\n', [], ':1:1: error: this is not a plan'],
  [sound.replace('name: api', 'name: api, name: web'), [], "the key 'name' is written twice"],
])('upgrade --plan refuses case %# before it looks for a cluster', async (plan, args, message) => {
  const { status, stderr } = await belay(['upgrade', '--plan', fileWith(plan), ...args]);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain('swordfish');
  expect(status).toBe(2);
});
