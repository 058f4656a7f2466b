import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startSandbox, type Sandbox } from '@belay/sandbox';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { root, scratchFolder, start } from './belay.fixture.ts';

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox()));
afterAll(() => sandbox.stop());

async function succeed(cwd: string, line: string, ...more: string[]) {
  const [program = '', ...args] = line.split(' ');
  // What `npm test` tells its children about this checkout would steer the inner npm.
  const env = { npm_config_local_prefix: undefined, npm_config_workspace: undefined };
  const result = await start(program, [...args, ...more], { cwd, env, kubeconfig: sandbox.kubeconfig }).ended;
  expect(result.status, result.stderr).toBe(0);
  return result.stdout;
}

test('npm install from a git URL gives a belay that runs a workflow, jq included', async () => {
  // The files as they are now, committed or not.
  const repository = scratchFolder();
  const files = (await succeed(root, 'git ls-files -z --cached --others --exclude-standard')).split('\0');
  for (const file of files)
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(repository, file));
  await succeed(repository, 'git init --quiet');
  await succeed(repository, 'git add --all');
  await succeed(
    repository,
    'git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --message=test',
  );

  const project = scratchFolder();
  writeFileSync(join(project, 'package.json'), '{}');
  await succeed(project, 'npm install --no-audit --prefer-offline', `git+file://${repository}`);

  const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  expect(await succeed(project, 'node_modules/.bin/belay --version')).toBe(`${version}\n`);
  expect(
    await succeed(project, 'node_modules/.bin/belay run', join(root, 'e2e/cases/outputs-dialects.yaml')),
  ).toContain('jq-text: PodTemplate\n');
});
