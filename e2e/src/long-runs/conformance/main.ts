// Lints a folder of workflows, runs them under the controller on a real node, and exits 1 unless each ends as
// expected. With ARGO_FOLDER, a real Argo then runs them too, and the differences are listed.
import { resolve } from 'node:path';
import { formatDuration, objectAt, statusOf, textAt, type JsonObject } from '@belay/core';
import { argoFolder } from '../../harness/argo.ts';
import { startCommand } from '../../harness/command.ts';
import { launcher } from '../../harness/paths.ts';
import { differences } from './differences.ts';
import { runSuite } from './run.ts';
import { readSuite } from './suite.ts';

const print = (line: string): void => void process.stdout.write(`${line}\n`);

const [given, only = ''] = process.argv.slice(2);
if (given === undefined) {
  process.stderr.write('Usage: npm run conformance -- DIR [PATTERN]\n');
  process.exit(2);
}
const folder = resolve(process.env.INIT_CWD ?? '', given);
const whole = await readSuite(folder);
const suite = { ...whole, cases: whole.cases.filter(({ name }) => new RegExp(only).test(name)) };
const startedAt = Date.now();
const lint = await startCommand([process.execPath, launcher, 'lint', folder]).ended;
process.stdout.write((lint.status === 0 ? '' : lint.stderr) + lint.stdout);

const ours = await runSuite(suite);
const wrong = [...ours].filter(([{ expected }, workflow]) => statusOf(workflow).phase !== expected);
for (const [{ name, expected }, workflow] of wrong)
  print(`WRONG ${name}: expected ${expected}, got ${outcomeOf(workflow)}`);
print(
  `${ours.size - wrong.length} of ${ours.size} ended as expected, in ${formatDuration(Date.now() - startedAt)}`,
);
process.exitCode = wrong.length === 0 && ours.size > 0 && lint.status === 0 ? 0 : 1;

if (argoFolder !== undefined) {
  let alike = 0;
  for (const [testCase, theirs] of await runSuite(suite, argoFolder)) {
    const found = differences(ours.get(testCase), theirs);
    if (found.length === 0) alike++;
    else print([`${testCase.name}, Belay / Argo:`, ...found].join('\n  '));
    if (statusOf(theirs).phase !== testCase.expected) print(`  Argo got ${outcomeOf(theirs)}`);
  }
  print(`${alike} of ${ours.size} have the same nodes, phases and outputs under Argo`);
}

function outcomeOf(workflow: JsonObject | undefined): string {
  if (workflow === undefined) return 'no end in time';
  const statuses = [workflow.status, ...Object.values(objectAt(workflow, 'status', 'nodes') ?? {})];
  const messages = new Set(statuses.flatMap((status) => textAt(status, 'message') ?? []));
  return `${statusOf(workflow).phase} (${[...messages].join('; ')})`;
}
