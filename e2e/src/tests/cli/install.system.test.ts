import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installPackages } from '@belay/sandbox';
import { beforeAll, expect, inject, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { scratchFolder, start, uniqueName } from '../../harness/belay.fixture.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { root } from '../../harness/paths.ts';
import { adapted, codeIn, example } from '../docs/page.fixture.ts';
import { shell } from '../docs/shell.fixture.ts';

const { version, devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const libraries = ['api-paths', 'conditions', 'core', 'helm-recovery', 'kube'];
const archiveOf = (name: string) => `belay-${name}-${version}.tgz`;
const nodeOf = async (major: number) => join(await installPackages([`nodejs=${major}`]), 'node');

let release: string;

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
  release = join(folder, 'release');
  const github = { GITHUB_SERVER_URL: 'https://github.example.com', GITHUB_REPOSITORY: 'team/belay' };
  const command = adapted(example('docs/releasing.md', 'release:pack'), { '\n': ' --out "$OUT"\n' });
  await shell(command, {
    cwd: root,
    env: { ...(await helmEnvironment(4, folder)), ...github, OUT: release },
  });
  return () => rmSync(folder, { recursive: true });
});

function emptyProject() {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{"type": "module"}');
  return folder;
}

/** A repository of the files as they are now, committed or not. Patterns choose some of them. */
async function copyOfRepository(patterns = '') {
  const cwd = scratchFolder();
  const listed = await shell(`git ls-files -z --cached --others --exclude-standard ${patterns}`, {
    cwd: root,
  });
  for (const file of listed.split('\0'))
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(cwd, file));
  await shell(
    `git init --quiet --initial-branch=main
    git config user.name test; git config user.email test@example.com
    git config commit.gpgsign false; git config tag.gpgsign false
    git add --all; git commit --quiet --message=test`,
    { cwd },
  );
  return cwd;
}

/** The `belay` that is installed in this project runs a workflow, jq included, and has the dashboard. */
async function expectWorkingCli(cwd: string) {
  const namespace = uniqueName('installed');
  const env = { WORKFLOW: join(root, 'e2e/cases/outputs-dialects.yaml'), KUBECTL: inject('kubectl') };
  expect(await shell('node_modules/.bin/belay --version', { cwd })).toBe(`${version}\n`);
  const run = `"$KUBECTL" create namespace ${namespace}; node_modules/.bin/belay run -n ${namespace} "$WORKFLOW"`;
  expect(await shell(run, { cwd, env, kubeconfig: inject('kubeconfig') })).toContain(
    'jq-text: PodTemplate\n',
  );
  expect(existsSync(join(cwd, 'node_modules/belay/apps/cli/dist/dashboard/index.html'))).toBe(true);
}

// npm builds the clone and packs it as `npm pack` would, so this covers a tarball that a user makes, too.
test('the CLI works when installed from a git URL', async () => {
  const cwd = emptyProject();
  // No build uses the tests' own dependencies, and they are a third of what npm would install.
  const env = { BELAY: await copyOfRepository("':!e2e'") };
  await shell('npm install "git+file://$BELAY"', { cwd, env });
  await expectWorkingCli(cwd);
});

test("the CLI works when installed from a release's tarball, also on a Node that did not build it", async () => {
  const cwd = emptyProject();
  await shell(`npm install --offline "$ASSETS/belay-${version}.tgz"`, {
    cwd,
    env: { ASSETS: join(release, 'assets') },
  });
  await expectWorkingCli(cwd);
  const env = { RUNTIME: await nodeOf(process.version.startsWith('v24.') ? 20 : 24), ROOT: root };
  await shell('"$RUNTIME" node_modules/.bin/belay lint "$ROOT/docs/examples/flock.yaml"', { cwd, env });
});

test("a release's libraries install with types, and their READMEs' examples run on Node 20 and 24", async () => {
  const cwd = emptyProject();
  await shell(
    `npm install "$ASSETS"/${archiveOf(`{${libraries.join()}}`)} @types/node@${devDependencies['@types/node']}`,
    { cwd, env: { ASSETS: join(release, 'assets') } },
  );
  const outputs = {
    'api-paths': /^\/apis\/apps\/v1\/namespaces\/shop\/deployments\/web\/scale\n$/,
    conditions: /^pending status.phase == Running \(saw "Pending"\)\nPending\n$/,
    'helm-recovery': /^deployed revision \d\nweb deployed/,
  };
  for (const name of Object.keys(outputs))
    for (const extension of ['js', 'ts'])
      writeFileSync(join(cwd, `${name}.${extension}`), codeIn(`packages/${name}/README.md`, 'js'));
  const compiler = join(root, 'node_modules/typescript-native/bin/tsc');
  await shell('node "$TSC" --noEmit --strict --module nodenext --target es2023 --types node *.ts', {
    cwd,
    env: { TSC: compiler },
  });

  cpSync(join(root, 'docs/examples/chart'), join(cwd, 'chart'), { recursive: true });
  for (const major of [20, 24]) {
    const env = { ...(await helmEnvironment(4, cwd)), RUNTIME: await nodeOf(major) };
    expect(await shell('"$RUNTIME" --version', { env })).toMatch(`v${major}.`);
    for (const [name, output] of Object.entries(outputs))
      expect(await shell(`"$RUNTIME" ${name}.js`, { cwd, env, kubeconfig: inject('kubeconfig') })).toMatch(
        output,
      );
  }
});

test('the libraries also install from a clone, as their guide says', async () => {
  const cwd = emptyProject();
  await shell(codeIn('docs/guides/use-the-libraries.md', 'sh'), { cwd, env: { BELAY: root } });
  expect(readdirSync(join(cwd, 'node_modules/@belay'))).toEqual(libraries);
  await shell(`node --input-type=module --eval 'import "@belay/helm-recovery"'`, { cwd });
});

test('a release has a checksum for each file, and notes whose links lead to its tag', async () => {
  const checked = await shell('sha256sum --check SHA256SUMS', { cwd: join(release, 'assets') });
  const archives = [`belay-${version}.tgz`, ...[...libraries, 'chart'].map(archiveOf)];
  expect(checked.trim().split('\n').toSorted()).toEqual(archives.map((name) => `${name}: OK`).toSorted());
  const notes = readFileSync(join(release, 'notes.md'), 'utf8');
  const section = notes.slice(notes.indexOf('\n\n'));
  const base = `https://github.example.com/team/belay/blob/v${version}/`;
  expect(readFileSync(join(root, 'CHANGELOG.md'), 'utf8')).toContain(section.replaceAll(base, ''));
  expect(notes).not.toMatch(/\]\(docs|^## /m);
});

test.for([3, 4] as const)(
  "under Helm %i, a release's chart runs the images that are pushed",
  async (major) => {
    const [controller, executor] = ['controller', 'executor'].map(
      (app) => `registry.example.com/platform/belay-${app}:${version}`,
    );
    expect(readFileSync(join(release, 'images.txt'), 'utf8')).toBe(
      `apps/controller/Dockerfile ${controller}\napps/executor/Dockerfile ${executor}\n`,
    );
    const manifest = await shell(`helm template belay assets/${archiveOf('chart')} --include-crds`, {
      cwd: release,
      env: await helmEnvironment(major, scratchFolder()),
    });
    expect(manifest.match(/^ +image: .*/gm)?.map((line) => line.trim())).toEqual([`image: "${controller}"`]);
    expect(manifest).toContain(`"--executor-image=${executor}"`);
    expect(manifest).toContain('name: workflows.argoproj.io');
  },
);

test('a tag is refused until the packages, the chart and the changelog all have its version', async () => {
  const cwd = await copyOfRepository("'*package.json' package-lock.json '*/Chart.yaml' scripts");
  writeFileSync(join(cwd, 'CHANGELOG.md'), '# Changelog\n\n## Unreleased\n\nNew.\n');
  const refusal = async (script: string, ...args: string[]) =>
    (await expectExit(2, start(process.execPath, [`scripts/release/${script}.js`, ...args], { cwd }).ended))
      .stderr;
  const pack = (tag: string) => refusal('pack', '--registry=localhost', `--tag=${tag}`);

  expect(await pack('v90.0.0')).toContain(`The tag is 'v90.0.0', but package.json has ${version}`);
  expect(await pack(`v${version}`)).toContain(`nothing under "## ${version}"`);
  expect(await refusal('pack', '--registry=ghcr.io/Team')).toContain('lower case');
  expect(await refusal('set-version', 'v90.0.0')).toContain('Give one version');

  const steps = adapted(example('docs/releasing.md', 'release:version'), { '0.2.0': '90.0.0' });
  await shell(`git add --all; git init --quiet --bare "$ORIGIN"; git remote add origin "$ORIGIN"\n${steps}`, {
    cwd,
    env: { ORIGIN: scratchFolder() },
  });
  // This is the last check but that for Helm. npm itself says whether the lock file still fits the packages.
  expect(await pack('v90.0.0')).toContain('Run npm run build');
  await shell('npm ls --package-lock-only --workspaces --include-workspace-root', { cwd });
  expect(await refusal('set-version', '90.0.0')).toContain('already has a section');

  const stale = ['packages/kube/package.json', 'package-lock.json', 'apps/controller/chart/Chart.yaml'];
  await shell(`git checkout HEAD~ -- ${stale.join(' ')}`, { cwd });
  expect(await pack('v90.0.0')).toContain(`hold another version: ${stale.join(', ')}\n`);
});

test("GitHub's workflows pass actionlint", async () => {
  const env = { ACTIONLINT: join(await installPackages(['actionlint=1.7.12']), 'actionlint') };
  expect(await shell('"$ACTIONLINT" .github/workflows/*', { cwd: root, env })).toBe('');
});
