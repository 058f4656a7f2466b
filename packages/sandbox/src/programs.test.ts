import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { findControlPlane } from './control-plane.ts';
import { folderWith } from './folder.fixture.ts';
import { installPackages, startSandbox } from './index.ts';

/** The fifth argument is the prefix. */
const install = 'mkdir -p "$5/bin"; echo "$0 $*" > "$5/bin/record"';

function machine(scripts: Record<string, string>) {
  const HOME = folderWith(scripts);
  const env = { HOME, PATH: ['', join(HOME, 'lost'), join(HOME, 'bin')].join(delimiter) };
  return { env, HOME, cache: join(HOME, '.cache/belay') };
}

test('KUBEBUILDER_ASSETS comes before PATH, and a controller manager is optional', async () => {
  const { env, HOME } = machine({ 'assets/etcd': '', 'bin/etcd': '', 'bin/kube-apiserver': '' });
  expect(
    await findControlPlane(undefined, { env: { ...env, KUBEBUILDER_ASSETS: join(HOME, 'assets') } }),
  ).toEqual({
    etcd: join(HOME, 'assets/etcd'),
    apiServer: join(HOME, 'bin/kube-apiserver'),
    controllerManager: undefined,
  });
});

test.each(['micromamba', 'mamba', 'conda'])('%s installs what is missing, once', async (installer) => {
  const { env, cache } = machine({ 'bin/etcd': '', [`bin/${installer}`]: install });
  const progress: string[] = [];
  const find = () => findControlPlane(undefined, { env, onProgress: (line) => progress.push(line) });
  const bin = join(cache, 'kubernetes-server-1.34.3_etcd-3.4.16/bin');
  expect([(await find()).etcd, (await find()).etcd]).toEqual([join(bin, 'etcd'), join(bin, 'etcd')]);
  expect(readFileSync(join(bin, 'record'), 'utf8')).toMatch(
    new RegExp(
      `/${installer} create .* --override-channels --channel conda-forge kubernetes-server=1.34.3 etcd=`,
    ),
  );
  expect(progress.filter((line) => line.startsWith('Installing kubernetes-server'))).toHaveLength(1);
});

test('a version that is asked for is installed, whatever is on PATH', async () => {
  const { env } = machine({ 'bin/etcd': '', 'bin/kube-apiserver': '', 'bin/conda': install });
  expect((await findControlPlane('1.21.2', { env })).apiServer).toContain('kubernetes-server-1.21.2');
});

test('with no programs and no installer, the error says what to install', async () => {
  await expect(startSandbox(machine({}))).rejects.toMatchObject({
    code: 'SandboxFailed',
    remedy: expect.stringMatching(/Install micromamba.*on PATH.*KUBEBUILDER_ASSETS/),
  });
});

test('two installs at once into an empty cache leave one whole copy', async () => {
  const meet = 'touch "$HOME/at.$$"; until [ "$(ls "$HOME"/at.* | wc -l)" -eq 2 ]; do sleep 0.01; done';
  const { env, cache } = machine({ 'bin/micromamba': `${install}; ${meet}` });
  const bins = await Promise.all([installPackages(['a=1'], { env }), installPackages(['a=1'], { env })]);
  expect(bins.map((bin) => readdirSync(bin))).toEqual([['record'], ['record']]);
  expect(readdirSync(cache)).toEqual(['a-1']);
});

test("a failed install leaves nothing, and gives the installer's words", async () => {
  const { env, cache } = machine({ 'bin/micromamba': `${install}; echo no network >&2; exit 1` });
  await expect(installPackages(['a=1'], { env })).rejects.toThrow('no network');
  expect(readdirSync(cache)).toEqual([]);
});

test('an interrupted install leaves nothing', async () => {
  const { env, cache, HOME } = machine({
    'bin/micromamba': `${install}; touch "$HOME/busy"; exec sleep 1000`,
  });
  const stop = new AbortController();
  const installing = installPackages(['a=1'], { env, signal: stop.signal });
  await expect.poll(() => existsSync(join(HOME, 'busy')), { timeout: 60_000 }).toBe(true);
  stop.abort('why');
  await expect(installing).rejects.toBe('why');
  expect(readdirSync(cache)).toEqual([]);
});
