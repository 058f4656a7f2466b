// Keeps two controllers under steady load and faults, and exits 1 if a workflow goes wrong or memory grows.
import { setMaxListeners } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { sleep } from '@belay/core';
import { startSandbox } from '@belay/sandbox';
import { medianOf } from '../../benchmarks/measure.ts';
import { isRunning } from '../../harness/command.ts';
import { startController, type Controller } from '../../harness/controller.ts';
import { megabytesOf } from '../../harness/process-tree.ts';
import { startTcpProxy } from '../../harness/tcp-proxy.ts';
import { prepareWorkflowCluster } from '../../harness/workflow-cluster.ts';
import { runWorkflow } from './workflow.ts';

const [workflowsPerSecond, faultInterval, maxMemoryGrowth] = [4, 15_000, 1.1];
const print = (line: string): void => void process.stdout.write(`${line}\n`);

const minutes = Number(process.argv[2] ?? 20);
if (!(minutes >= 1)) {
  process.stderr.write('Usage: npm run soak:controller -- [MINUTES]\n');
  process.exit(2);
}
setMaxListeners(0);
const sandbox = await startSandbox();
using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
const original = await readFile(sandbox.kubeconfig, 'utf8');
const { host, hostname, port } = new URL(/https:[^"]+/.exec(original)?.[0] ?? '');
using proxy = await startTcpProxy({ host: hostname, port: Number(port), noDelay: true });
const proxied = `${sandbox.kubeconfig}.proxy`;
await writeFile(proxied, original.replace(host, `${hostname}:${proxy.port}`), { mode: 0o600 });
const launch = (): Promise<Controller> => startController(proxied, ['--leader-election-namespace=default']);
const replicas = [await launch(), await launch()];
const startedAt = Date.now();
const progress = (): number => (Date.now() - startedAt) / (minutes * 60_000);

/** Leaders are killed in the first quarter. After that the oldest replica is spared, so that a leak would show. */
async function killReplica(): Promise<void> {
  const index = progress() < 0.25 ? 0 : 1;
  const [victim] = replicas.splice(index, 1);
  victim?.child.kill('SIGKILL');
  replicas.push(await launch());
}

async function restartApiServer(): Promise<void> {
  await sandbox.killApiServer();
  await sandbox.startApiServer();
}

const cutConnections = async (): Promise<void> => proxy.resetConnections();
const faults = [cutConnections, killReplica, cutConnections, restartApiServer];
const memory: { at: number; megabytes: number }[] = [];
const problems: string[] = [];
const runs: Promise<unknown>[] = [];
let faultCount = 0;

async function repeat(pause: number, work: () => unknown): Promise<void> {
  for (; progress() < 1; await sleep(pause)) await work();
}

await Promise.all([
  repeat(1000 / workflowsPerSecond, () => {
    const name = `job-${runs.length}`;
    runs.push(runWorkflow(cluster, name).then((problem) => problem && problems.push(`${name}: ${problem}`)));
  }),
  repeat(faultInterval, () => faults[faultCount++ % faults.length]?.()),
  repeat(1000, () => memory.push({ at: progress(), megabytes: megabytesOf(replicas[0]?.child.pid).now })),
]);
await Promise.all(runs);
for (const replica of replicas)
  if (!isRunning(replica.child))
    problems.push(`a controller died:\n${(await replica.ended).stderr.slice(-2000)}`);
await Promise.all(replicas.map((replica) => replica.stop()));
await sandbox.stop();

const medianIn = (from: number): number => {
  const samples = memory.filter(({ at }) => at >= from && at < from + 0.2).map(({ megabytes }) => megabytes);
  return medianOf(samples);
};
const [early, middle, late] = [medianIn(0.4), medianIn(0.6), medianIn(0.8)];
for (const problem of problems.slice(0, 20)) print(problem);
if (problems.length > 0)
  for (const line of (await replicas[0]?.ended)?.stderr.split('\n') ?? [])
    if (!line.includes('"workflow":')) print(line);
print(`${runs.length} workflows and ${faultCount} faults in ${minutes} minutes: ${problems.length} problems`);
print(
  `The spared replica's median MB in the last three fifths: ${[early, middle, late].map(Math.round).join(', ')}`,
);
process.exitCode = problems.length === 0 && late / early <= maxMemoryGrowth ? 0 : 1;
