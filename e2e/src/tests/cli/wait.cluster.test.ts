import { expect, inject, test } from 'vitest';
import { belay, startBelay, uniqueName } from '../../harness/belay.fixture.ts';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';

const kubeconfig = inject('kubeconfig');
const kubectl = kubectlFor(kubeconfig);
const wait = (...args: string[]) => belay(['wait', ...args], { kubeconfig });

async function gate() {
  const name = uniqueName('gate');
  await kubectl(`create configmap ${name} --from-literal=gate=shut`);
  return name;
}

test.for([
  ['open', 0, /^$/],
  ['jammed', 1, /error: ConfigMap default\/gate-\w+: failure condition 'data.gate==jammed' evaluated true/],
] as const)('a change to %s ends the wait with status %i', async ([value, status, error]) => {
  const name = await gate();
  const args = ['wait', `cm/${name}`, '--for', 'data.gate == open', '--fail-on', 'data.gate == jammed'];
  const waiting = startBelay(args, { kubeconfig });
  await waiting.waitForLog(/"shut"/);
  await kubectl(`patch configmap ${name} -p {"data":{"gate":"${value}"}}`);

  const result = await waiting.ended;
  expect(result.status).toBe(status);
  expect(result.stderr.split('\n').slice(1).join('\n')).toMatch(error);
});

test('a timeout shows the clause and the value that it saw', async () => {
  const result = await wait(
    `configmap/${await gate()}`,
    '--for',
    'data.gate == open',
    '--timeout',
    '2s',
    '-o',
    'json',
  );
  expect(result.status).toBe(1);
  expect(result.json().error).toMatchObject({
    code: 'TimedOut',
    message: expect.stringMatching(/data.gate.*"shut"/),
  });
});

test('a missing object fails at once, unless --appear waits for it', async () => {
  const name = uniqueName('late');
  const args = [`configmap/${name}`, '--for', 'data.gate == open'];
  const missing = await wait(...args);
  expect(missing).toMatchObject({ status: 1, stderr: expect.stringContaining('not found') });
  expect(missing.stderr).not.toContain('deleted');

  const waiting = startBelay(['wait', ...args, '--appear', '-o', 'json'], { kubeconfig });
  await waiting.waitForLog(new RegExp(name));
  await kubectl(`create configmap ${name} --from-literal=gate=open`);
  expect((await waiting.ended).json()).toMatchObject({ kind: 'ConfigMap', data: { gate: 'open' } });
});

test.concurrent.for([
  ['namespace/default', 'ready()'],
  ['Namespace default', 'cel: self.status.phase == "Active"'],
  ['apiservices.apiregistration.k8s.io/v1.apps', 'condition=available'],
])('%s meets %s', async ([object = '', condition = '']) => {
  expect(await wait(...object.split(' '), '--for', condition)).toMatchObject({ status: 0 });
});

test("-o json leaves out a Secret's data", async () => {
  const name = uniqueName('secret');
  await kubectl(
    'apply -f -',
    JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData: { key: 'hunter2' } }),
  );
  const result = await wait(`secret/${name}`, '--for', 'data.key', '-o', 'json');
  expect(result.json().metadata.name).toBe(name);
  expect(result.stdout).not.toMatch(/hunter2|aHVudGVyMg/);
});
