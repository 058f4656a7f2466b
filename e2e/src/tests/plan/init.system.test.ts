import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { expect, test, type TestContext } from 'vitest';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors, type HelmMajor } from '../../harness/helm.ts';
import { installed } from '../../harness/programs.ts';
import { adapted, example, fieldsOf } from '../docs/page.fixture.ts';
import { serveFolder } from '../helm/repository.fixture.ts';
import { chartWorkspace } from './workspace.fixture.ts';

/** Each chart does one thing that real charts do, and that a naive plan would get wrong. */
const charts = {
  plain: 'a: {{ .Values.text | quote }}',
  nulls: 'a: {{ toJson .Values.preset | quote }}',
  booleans: 'a: "{{ if .Values.toggle }}on{{ end }} {{ .Values.word }}"',
  integer: 'a: "{{ .Values.size }} {{ .Values.float }}"',
  compared: 'a: "{{ eq .Values.count 2 }}"',
  random: 'a: {{ randAlpha 12 }}',
  install: 'a: "{{ .Release.IsInstall }} {{ .Release.Revision }}"',
  lookup: 'a: {{ dig "data" "a" (randAlpha 8) (lookup "v1" "ConfigMap" .Release.Namespace .Release.Name) }}',
  files: 'a: {{ .Files.Get "files/note.txt" | quote }}',
  parent: 'a: parent',
};
type Name = keyof typeof charts;

/** As a values file, and as `--set`. */
const given: Partial<Record<Name, { file?: string; set?: [string, string] }>> = {
  plain: { file: 'text: "swordfish\\n  é \\t"' },
  nulls: { file: 'preset: {dropped: null}' },
  booleans: { file: 'toggle: no\nword: "no"' },
  integer: { file: 'float: 20000000', set: ['size', '10000000'] },
  compared: { set: ['count', '2'] },
  parent: { file: 'child: {text: inner}' },
};
const names = Object.keys(charts).filter((name): name is Name => name in charts);

const chartFiles = (folder: string, name: string, data: string) => ({
  [`${folder}/Chart.yaml`]: `{apiVersion: v2, name: ${name}, version: 1.0.0}`,
  [`${folder}/values.yaml`]: 'preset: {dropped: 1, kept: 1}',
  [`${folder}/files/note.txt`]: 'a note',
  [`${folder}/templates/all.yaml`]: `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n  ${data}\n`,
});

/** The charts are in `.sources`, where Belay does not look by itself, and in a repository. */
async function initWorkspace(context: TestContext, major: HelmMajor) {
  const workspace = await chartWorkspace(major);
  const { write, path, launch, belay, namespace } = workspace;
  workspace.env.HELM_CACHE_HOME = path('.cache');
  for (const name of names)
    write({
      ...chartFiles(`.sources/${name}`, name, charts[name]),
      [`${name}.yaml`]: given[name]?.file ?? '',
    });
  write(chartFiles('.sources/parent/charts/child', 'child', charts.plain));
  const helm = (...args: string[]) => expectExit(0, launch('helm', args).ended);
  await helm('package', ...names.map((name) => `.sources/${name}`), '-d', '.served');
  await helm('repo', 'index', '.served');
  const { url } = await serveFolder(context, path('.served'));
  const install = (name: Name, chart = `.sources/${name}`, ...more: string[]) =>
    helm(
      'install',
      name,
      chart,
      '-n',
      namespace,
      '-f',
      `${name}.yaml`,
      ...(given[name]?.set ? [`--set=${given[name].set.join('=')}`] : []),
      ...more,
    );
  const init = async (status: number, ...flags: string[]) =>
    (await expectExit(status, belay(['plan', 'init', '-o', 'json', ...flags]))).json();
  const diff = (status: number, ...flags: string[]) =>
    expectExit(status, belay(['diff', '--plan', 'plan.yaml', '--exit-code', ...flags]));
  const written = () => readFileSync(path('plan.yaml'), 'utf8');
  return { ...workspace, url, helm, install, init, diff, written };
}

const states = ({ components }: { components: { name: string; state: string }[] }) =>
  components.map(({ name, state }) => `${name} ${state}`);
const allUnchanged = names.map((name) => `${name} unchanged`);

test.for(helmMajors)(
  'ten releases of plain Helm %i become a plan that changes nothing',
  async (major, context) => {
    const { helm, url, install, init, diff, written, namespace, belay, records, path } = await initWorkspace(
      context,
      major,
    );
    await helm('repo', 'add', 'ours', url);
    for (const name of names) await install(name, `ours/${name}`);
    expect(states(await init(0, '-n', namespace))).toEqual(allUnchanged);
    expect(fieldsOf(written()).components[3]).toMatchObject({
      chart: 'ours/integer',
      version: '1.0.0',
      helmArgs: ['--set=size=10000000'],
    });
    expect(written()).not.toContain('swordfish');
    await diff(0);
    await expectExit(0, belay(['upgrade', '--plan', 'plan.yaml']));
    expect((await records()).toSorted()).toEqual(names.map((name) => `${name}.v1 deployed`).toSorted());

    // Without the repository, Helm's cache still has the charts.
    await helm('repo', 'remove', 'ours');
    expect((await init(2, '-n', namespace)).error.message).toContain('--force');
    expect((await init(0, '-n', namespace, '--force')).components.at(-1)).toMatchObject({
      isCopy: true,
      state: 'unchanged',
    });
    rmSync(path('.cache'), { recursive: true });
    await diff(0);
  },
);

test('what cannot be known is left to do, and the rest works at once', async (context) => {
  const { install, init, diff, written, write, namespace, belay, patch, kubectl } = await initWorkspace(
    context,
    3,
  );
  write({ 'patch.sh': '#!/bin/sh\nsed s/swordfish/patched/' });
  for (const name of ['files', 'parent', 'nulls', 'booleans'] as const) await install(name);
  await install('plain', undefined, '--post-renderer=./patch.sh');
  await patch('secrets/sh.helm.release.v1.nulls.v1', { data: { release: btoa('damaged') } });
  await kubectl('delete configmap booleans');

  const { components } = await init(1, '-n', namespace);
  expect(Object.fromEntries(components.map((each: { name: string }) => [each.name, each]))).toMatchObject({
    files: { state: 'unchanged', isCopy: true, todo: [] },
    booleans: { state: 'drifted', todo: [] },
    parent: { todo: [expect.stringContaining('Say where the chart parent 1.0.0 comes from')] },
    nulls: { todo: expect.arrayContaining([expect.stringContaining('cannot be decoded')]) },
    plain: { state: 'differs', todo: [expect.stringContaining('post-renderer')] },
  });
  await diff(0, '--only', 'files');
  expect((await expectExit(2, belay(['upgrade', '--plan', 'plan.yaml']))).stderr).toMatch(
    /plan.yaml:\d+:\d+: error: .*Say where/,
  );
  expect((await belay(['lint', 'plan.yaml'])).status).not.toBe(0);

  await init(1, '-n', namespace, '--force', '--charts', '.sources');
  expect(written()).toContain('chart: ./.sources/parent');
  await diff(0, '--only', 'parent');
});

/** helmfile wants each of its top keys at the start of a line, and its environments in a document of their own. */
const blockYaml = (fields: object) =>
  Object.entries(fields)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('')
    .replace(/^environments.*/, '$&\n---');

async function helmfileWorkspace(context: TestContext, major: HelmMajor) {
  const workspace = await initWorkspace(context, major);
  const helmfile = await installed('helmfile');
  Object.assign(workspace.env, {
    PATH: [workspace.env.PATH, dirname(helmfile)].join(delimiter),
    HELMFILE_CACHE_HOME: workspace.path('.helmfile'),
  });
  return {
    ...workspace,
    helmfile: (...args: string[]) => expectExit(0, workspace.launch(helmfile, args).ended),
  };
}

test.for(helmMajors)(
  'ten releases of helmfile and Helm %i become a plan that changes nothing',
  async (major, context) => {
    const { write, helmfile, url, init, diff, written, namespace } = await helmfileWorkspace(context, major);
    const release = (name: Name, index: number) => ({
      name,
      namespace,
      chart: index % 2 ? `ours/${name}` : `./.sources/${name}`,
      values: [`${name}.yaml`, 'more.yaml.gotmpl'],
      set: given[name]?.set && [{ name: given[name].set[0], value: given[name].set[1] }],
      ...(name === 'plain' && { needs: ['nulls'], labels: { tier: 'front' } }),
    });
    write({
      'more.yaml.gotmpl': 'region: {{ .Values.region }}\ntoken: ref+echo://resolved',
      'helmfile.yaml': blockYaml({
        environments: { production: { values: [{ region: 'eu' }] } },
        repositories: [{ name: 'ours', url }],
        releases: [...names.map(release), { name: 'old', namespace, chart: 'ours/plain', installed: false }],
      }),
    });
    await helmfile('sync', '-e', 'production', '--concurrency=2');

    const result = await init(0, '--helmfile', 'helmfile.yaml', '-e', 'production');
    expect(states(result)).toEqual([allUnchanged[1], allUnchanged[0], ...allUnchanged.slice(2)]);
    expect(result.warnings).toEqual([expect.stringContaining("/old is left out: it has 'installed: false'")]);
    expect(fieldsOf(written()).components[0]).toMatchObject({
      chart: 'nulls',
      repo: url,
      version: '1.0.0',
      wait: false,
    });
    await diff(0);
    expect((await diff(0, '--selector', 'tier=front')).stdout).toMatch(/^COMPONENT.*\nplain .*\n$/);
  },
);

test('what a helmfile has and a plan cannot is named, and a helmfile that fails leaves no file', async (context) => {
  const { write, init, namespace, path } = await helmfileWorkspace(context, 4);
  const releases = (fields: object) =>
    write({
      'helmfile.yaml': blockYaml({
        releases: [{ name: 'web', namespace, chart: '.sources/plain', ...fields }],
      }),
    });
  releases({ values: ['absent.yaml'] });
  expect((await init(2, '--helmfile', 'helmfile.yaml')).error.message).toContain('absent.yaml');
  releases({ kubeContext: 'elsewhere' });
  expect((await init(2, '--helmfile', 'helmfile.yaml')).error.remedy).toBe('Add --context elsewhere.');
  expect(['plan.yaml', 'plan.private'].filter((name) => existsSync(path(name)))).toEqual([]);

  releases({ hooks: [{ events: ['presync'], command: 'touch', args: ['ran'] }] });
  expect((await init(1, '--helmfile', 'helmfile.yaml')).components).toMatchObject([
    { state: 'not-installed', todo: [expect.stringContaining("'hooks'")] },
  ]);
  expect(existsSync(path('ran'))).toBe(false);
});

test("Flux's HelmReleases, in the cluster or in a file, and the manual's commands", async (context) => {
  const { write, url, install, init, diff, written, namespace, kubectl, belay, path } =
    await helmfileWorkspace(context, 3);
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  for (const [kind, plural, group, name] of [
    ['HelmRelease', 'helmreleases', 'helm.toolkit.fluxcd.io', 'v2'],
    ['HelmRepository', 'helmrepositories', 'source.toolkit.fluxcd.io', 'v1'],
  ]) {
    const spec = {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, schema }],
    };
    await kubectl(
      'apply -f -',
      JSON.stringify({
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: `${plural}.${group}` },
        spec,
      }),
    );
  }
  const helmRelease = (name: string, rest: string) => `---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: ${name}}, spec: {interval: 1h, ${rest},
  chart: {spec: {chart: ${name}, version: 1.x, sourceRef: {kind: HelmRepository, name: ours}}}}}
`;
  write({
    'flux.yaml': `{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: ours}, spec: {url: '${url}'}}
${helmRelease('booleans', "values: {toggle: false, word: 'no'}, dependsOn: [{name: plain}]")}${helmRelease('plain', 'valuesFrom: [{kind: Secret, name: values}]')}`,
    // Flux labels every object in this way.
    'label.sh': `#!/bin/sh\nsed 's|^metadata: {|&labels: {helm.toolkit.fluxcd.io/name: x, helm.toolkit.fluxcd.io/namespace: x}, |'`,
    'helmfile.yaml': blockYaml({
      environments: { production: {} },
      releases: [{ name: 'new', namespace, chart: '.sources/plain' }],
    }),
  });
  await kubectl(`create secret generic values --from-file values.yaml=${path('plain.yaml')}`);
  for (const name of ['plain', 'booleans'] as const)
    await install(name, undefined, '--post-renderer=./label.sh');

  const result = await init(0, '--flux-file', 'flux.yaml', '-n', namespace);
  expect(states(result)).toEqual(['plain unchanged', 'booleans unchanged']);
  expect(result.warnings).toEqual([expect.stringContaining('Suspend each HelmRelease')]);
  expect(fieldsOf(written()).components).toMatchObject([
    { repo: url, version: '1.0.0', needs: [] },
    { needs: ['plain'] },
  ]);
  await diff(0);

  await eventually(() => kubectl(`apply -f ${path('flux.yaml')}`));
  cpSync(path('plan.yaml'), path('from-file.yaml'));
  for (const name of ['plan.yaml', 'plan.private']) rmSync(path(name), { recursive: true });
  const lines = adapted(example('docs/plan-init.md', 'belay plan init'), {
    'belay plan init': `belay plan init -n ${namespace}`,
  });
  for (const line of lines.trim().split('\n'))
    await expectExit(0, belay(line.replace(/ *#.*/, '').split(' ').slice(1)));
  const componentsOf = (name: string) =>
    readFileSync(path(name), 'utf8').replace(/^#.*|[\w-]+\.private/g, '');
  expect(componentsOf('from-flux.yaml')).toBe(componentsOf('from-file.yaml'));
});
