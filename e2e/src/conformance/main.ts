// Lints a folder of workflows, runs them under the controller on a real node, and exits 1 unless each ends as expected.
import { once, EventEmitter } from 'node:events';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { formatDuration, messageOf, Slots, stringifyJson, textAt, type Json } from '@belay/core';
import { installPackages } from '@belay/sandbox';
import { startCommand } from '../harness/command.ts';
import { startNodeCluster, type NodeCluster } from '../node/cluster.ts';
import { executorImage, importExecutor, installCrds, startController } from '../pods/stage.ts';
import { commands, importStandIns, withStandIns } from './stand-ins.ts';
import { readSuite, type Case } from './suite.ts';

const atOnce = 12;
const patience = 300_000;

const [given, only] = process.argv.slice(2);
if (given === undefined) {
  process.stderr.write('Usage: npm run conformance -- DIR [PATTERN]\n');
  process.exit(2);
}
const folder = resolve(process.env.INIT_CWD ?? '', given);
const suite = await readSuite(folder);
const cases = suite.cases.filter(({ name }) => new RegExp(only ?? '').test(name));
const startedAt = Date.now();
const lint = await startCommand([
  process.execPath,
  fileURLToPath(import.meta.resolve('@belay/cli/bin/belay.js')),
  'lint',
  folder,
]).ended;
process.stdout.write((lint.status === 0 ? '' : lint.stderr) + lint.stdout);

const cluster = await startNodeCluster();
try {
  const endings = await prepare(cluster);
  const slots = new Slots(atOnce);
  const verdicts = await Promise.all(
    cases.map(async (each) => {
      const release = await slots.take(undefined);
      const outcome = await run(each, endings).catch(messageOf).finally(release);
      const isRight = outcome.split(' ')[0] === each.expected;
      process.stdout.write(
        isRight ? `ok    ${each.name}\n` : `WRONG ${each.name}: expected ${each.expected}, got ${outcome}\n`,
      );
      return isRight;
    }),
  );
  const right = verdicts.filter(Boolean).length;
  process.stdout.write(
    `${right} of ${cases.length} ended as expected, in ${formatDuration(Date.now() - startedAt)}\n`,
  );
  process.exitCode = right === cases.length && right > 0 && lint.status === 0 ? 0 : 1;
} finally {
  await cluster.stop();
}

function create(documents: readonly Json[], verb = 'create'): Promise<string> {
  const list = { apiVersion: 'v1', kind: 'List', items: documents.map((document) => withStandIns(document)) };
  return cluster.kubectl(
    [verb, '--validate=false', '-f', '-', '-o', 'jsonpath={.metadata.name}'],
    stringifyJson(list),
  );
}

/** Gives an emitter of each finished Workflow's phase and message, by its name. */
async function prepare(
  node: NodeCluster,
): Promise<{ readonly events: EventEmitter; readonly seen: Map<string, string> }> {
  await Promise.all([importStandIns(node), importExecutor(node), installCrds(node)]);
  await node.kubectl([
    'create',
    'clusterrolebinding',
    'steps',
    '--clusterrole=cluster-admin',
    '--group=system:serviceaccounts',
  ]);
  await node.kubectl(['create', 'configmap', 'settings', `--from-literal=images=${stringifyJson(commands)}`]);
  await node.kubectl(['wait', 'serviceaccount/default', '--for=create']);
  if (suite.setup.length > 0) await create(suite.setup);
  startController(node, [`--executor-image=${executorImage}`, '--configmap=default/settings']);

  const kubectl = resolve(await installPackages(['kubernetes-client=1.34.3']), 'kubectl');
  const line = '{.metadata.name} {.status.phase} {.status.message}{"\\n"}';
  const { stdout } = node.start([
    kubectl,
    'get',
    'workflows',
    '-A',
    '--watch',
    '-l',
    'workflows.argoproj.io/completed=true',
    `-o=jsonpath=${line}`,
  ]).child;
  const [events, seen] = [new EventEmitter().setMaxListeners(atOnce), new Map<string, string>()];
  if (stdout === null) throw new Error('a command has a standard output');
  createInterface({ input: stdout }).on('line', (text) => {
    const [name = '', ...outcome] = text.split(' ');
    seen.set(name, outcome.join(' '));
    events.emit(name);
  });
  return { events, seen };
}

async function run(
  { documents }: Case,
  { events, seen }: Awaited<ReturnType<typeof prepare>>,
): Promise<string> {
  const isWorkflow = (document: Json): boolean => textAt(document, 'kind') === 'Workflow';
  const others = documents.filter((document) => !isWorkflow(document));
  if (others.length > 0) await create(others, 'apply');
  const name = await create(documents.filter(isWorkflow).slice(0, 1));
  if (!seen.has(name)) await once(events, name, { signal: AbortSignal.timeout(patience) }).catch(() => {});
  const outcome = seen.get(name) ?? `no end within ${formatDuration(patience)}`;
  if (outcome.startsWith('Succeeded')) return outcome;
  const messages = await cluster.kubectl([
    'get',
    'workflow',
    name,
    '--ignore-not-found',
    '-o=jsonpath={.status.nodes.*.message}',
  ]);
  return `${outcome} (${messages})`;
}
