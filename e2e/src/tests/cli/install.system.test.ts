import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installPackages } from '@belay/sandbox';
import { expect, inject, test } from 'vitest';
import { scratchFolder } from '../../harness/belay.fixture.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { root } from '../../harness/paths.ts';
import { codeIn } from '../docs/page.fixture.ts';
import { shell } from '../docs/shell.fixture.ts';

const { version, devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

function emptyProject() {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{"type": "module"}');
  return folder;
}

/** The files as they are now, committed or not. */
async function copyOfRepository() {
  const cwd = scratchFolder();
  const files = (await shell('git ls-files -z --cached --others --exclude-standard', { cwd: root })).split(
    '\0',
  );
  for (const file of files)
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(cwd, file));
  const commit =
    'git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --message=test';
  await shell(`git init --quiet; git add --all; ${commit}`, { cwd });
  return cwd;
}

test.for(['a git URL', 'a tarball'])(
  'npm install from %s gives a belay that runs a workflow, jq included',
  async (source) => {
    const cwd = emptyProject();
    const env = { BELAY: await copyOfRepository(), WORKFLOW: join(root, 'e2e/cases/outputs-dialects.yaml') };
    if (source === 'a git URL') await shell('npm install "git+file://$BELAY"', { cwd, env });
    else
      await shell('(cd "$BELAY"; npm ci --ignore-scripts; npm pack); npm install "$BELAY"/belay-*.tgz', {
        cwd,
        env,
      });

    expect(await shell('node_modules/.bin/belay --version', { cwd })).toBe(`${version}\n`);
    expect(await shell('node_modules/.bin/belay run --sandbox "$WORKFLOW"', { cwd, env })).toContain(
      'jq-text: PodTemplate\n',
    );
    expect(existsSync(join(cwd, 'node_modules/belay/apps/cli/dist/dashboard/index.html'))).toBe(true);
  },
);

test("the libraries install from tarballs with types, and their READMEs' examples run on Node 20 and 24", async () => {
  const cwd = emptyProject();
  await shell(
    `${codeIn('docs/guides/use-the-libraries.md', 'sh')} npm install @types/node@${devDependencies['@types/node']}`,
    { cwd, env: { BELAY: root } },
  );
  const outputs = {
    'api-paths': /^\/apis\/apps\/v1\/namespaces\/shop\/deployments\/web\/scale\n$/,
    conditions: /^pending status.phase == Running \(saw "Pending"\)\nPending\n$/,
    'helm-recovery': /^deployed revision \d\nweb deployed/,
  };
  for (const name of Object.keys(outputs))
    for (const extension of ['js', 'ts'])
      writeFileSync(join(cwd, `${name}.${extension}`), codeIn(`packages/${name}/README.md`, 'js'));
  const compiler = join(root, 'node_modules/typescript/bin/tsc');
  await shell('node "$TSC" --noEmit --strict --module nodenext --target es2023 --types node *.ts', {
    cwd,
    env: { TSC: compiler },
  });

  cpSync(join(root, 'docs/examples/chart'), join(cwd, 'chart'), { recursive: true });
  for (const major of [20, 24]) {
    const env = {
      ...(await helmEnvironment(4, cwd)),
      RUNTIME: join(await installPackages([`nodejs=${major}`]), 'node'),
    };
    expect(await shell('"$RUNTIME" --version', { env })).toMatch(`v${major}.`);
    for (const [name, output] of Object.entries(outputs))
      expect(await shell(`"$RUNTIME" ${name}.js`, { cwd, env, kubeconfig: inject('kubeconfig') })).toMatch(
        output,
      );
  }
});

test("GitHub's workflow passes actionlint", async () => {
  const env = { ACTIONLINT: join(await installPackages(['actionlint=1.7.12']), 'actionlint') };
  expect(await shell('"$ACTIONLINT" .github/workflows/*', { cwd: root, env })).toBe('');
});
