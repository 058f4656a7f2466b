// The commands that need pods that really run.
import { delimiter, dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fileWith, workflowOf } from '../../harness/belay.fixture.ts';
import { bash } from '../../harness/command.ts';
import { startController } from '../../harness/controller.ts';
import { startNodeCluster } from '../../harness/node/cluster.ts';
import { busyboxImage } from '../../harness/node/images.ts';
import { root } from '../../harness/paths.ts';
import { installCrds } from '../../harness/workflow-cluster.ts';
import { example } from '../docs/page.fixture.ts';

const say = (name: string, script: string) => ({
  name,
  container: { image: busyboxImage, command: ['sh', '-c', script] },
});

test("the manual's commands submit a workflow, and show its steps and its logs", async () => {
  const cluster = await startNodeCluster();
  onTestFinished(() => cluster.stop());
  await installCrds(cluster.kubectl);
  await using _controller = await startController(cluster.kubeconfig, undefined, cluster.start);
  const steps = ['first', 'second'].map((name) => [{ name, template: name }]);
  const templates = [
    { name: 'main', steps },
    say('first', 'printf "hello\\t{{workflow.parameters.team}}\\n"'),
    say('second', 'seq 20'),
  ];
  const folder = dirname(fileWith(workflowOf(templates), 'provision.yaml'));
  const env = { PATH: [join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter) };
  const shell = (script: string) => cluster.start(bash(`cd ${folder}; ${script}`), { env }).ended;

  const manual = await shell(example('docs/workflow-commands.md', 'belay submit provision.yaml'));
  expect(manual).toMatchObject({ status: 0, stderr: expect.stringContaining('second: Succeeded') });
  expect(manual.stdout).toMatch(
    /\ntest-\w+ +Succeeded .*└─ ✔ second .*-first-\d+: hello\tpayments\n(\S+: \d+\n){20}$/s,
  );

  const [followed, cut, chosen, mistyped] = await Promise.all([
    shell('belay submit provision.yaml --name again -p team=x --log | wc -l'),
    shell('belay logs "$(belay list --completed -o name | tail -1)" | true'),
    shell('belay logs "$(belay list --completed -o name | tail -1)" --tail 2 --grep "9$" -o json'),
    shell('belay logs "$(belay list --completed -o name | tail -1)" -c mian'),
  ]);
  expect([followed.status, followed.stdout]).toEqual([0, '22\n']);
  expect([cut.status, cut.stderr.includes('error')]).toEqual([0, false]);
  expect(JSON.parse(chosen.stdout)).toEqual([
    { podName: expect.stringContaining('-second-'), content: '19' },
  ]);
  expect(mistyped).toMatchObject({ status: 2, stderr: expect.stringContaining("no container 'mian'") });
});
