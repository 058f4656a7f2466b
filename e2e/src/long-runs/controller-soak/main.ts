// Keeps two controllers under steady load and faults. It exits 1 if a workflow goes wrong, an effect arrives twice or
// outside its lock, or memory grows.
import { setMaxListeners } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { sleep } from '@belay/core';
import { medianOf } from '../../benchmarks/measure.ts';
import { isRunning } from '../../harness/command.ts';
import { startController, type Controller } from '../../harness/controller.ts';
import { greedySpecs } from '../../harness/greedy-specs.ts';
import { startNodeCluster } from '../../harness/node/cluster.ts';
import { executorImage, importExecutor } from '../../harness/node/executor-image.ts';
import { network } from '../../harness/node/machine.ts';
import { megabytesOf } from '../../harness/process-tree.ts';
import { startTcpProxy } from '../../harness/tcp-proxy.ts';
import { startWebhook } from '../../harness/webhook.ts';
import { addTenant, prepareWorkflowCluster, type WorkflowCluster } from '../../harness/workflow-cluster.ts';
import { overlapsIn, repeatsIn } from './effects.ts';
import { faultsFor } from './faults.ts';
import { runJob, type Job } from './job.ts';
import { jobKinds } from './jobs.ts';
import { startReceivers } from './receivers.ts';

const [faultPause, greedyPause] = [12_000, 30_000];
const [maxMemoryGrowth, maxMegabytes] = [1.1, 512];
const print = (line: string): void => void process.stdout.write(`${line}\n`);

const minutes = Number(process.argv[2] ?? 20);
if (!(minutes >= 1)) {
  process.stderr.write('Usage: npm run soak:controller -- [MINUTES]\n');
  process.exit(2);
}
setMaxListeners(0);
const node = await startNodeCluster();
await importExecutor(node);
using cluster = await prepareWorkflowCluster(await node.forwardedKubeconfig());
const greedyTenant = await addTenant(cluster, 'greedy');
using receivers = await startReceivers(node, cluster);
using webhook = await startWebhook(node.folder, network.nodeAddress);
await node.exposePort(webhook.port);

const original = await readFile(cluster.kubeconfig, 'utf8');
const { host, hostname, port } = new URL(/https:[^"]+/.exec(original)?.[0] ?? '');
using proxy = await startTcpProxy({ host: '127.0.0.1', port: Number(port), noDelay: true });
const proxied = `${cluster.kubeconfig}.proxy`;
await writeFile(proxied, original.replace(host, `${hostname}:${proxy.port}`), { mode: 0o600 });
const flags = ['--leader-election-namespace=default', `--executor-image=${executorImage}`];
const replicas: Controller[] = [await startController(proxied, flags), await startController(proxied, flags)];
const startedAt = Date.now();
const progress = (): number => (Date.now() - startedAt) / (minutes * 60_000);

/** Leaders are killed in the first half. After that the oldest replica is spared, so that a leak would show. */
async function killReplica(): Promise<void> {
  const [victim] = replicas.splice(progress() < 0.5 ? 0 : 1, 1);
  victim?.child.kill('SIGKILL');
  replicas.push(await startController(proxied, flags));
}

const faults = faultsFor({ node, cluster, proxy, webhook, killReplica });
const memory: { at: number; now: number; peak: number }[] = [];
const problems: string[] = [];
const endings = new Map<string, number>();
const runs: Promise<void>[] = [];
let faultCount = 0;

function start(kind: string, tenant: WorkflowCluster, jobOf: (name: string) => Job): Promise<void> {
  const name = `${kind}-${runs.length}`;
  const run = runJob(tenant, name, jobOf(name)).then(({ ending, problem }) => {
    endings.set(`${kind} ${ending}`, (endings.get(`${kind} ${ending}`) ?? 0) + 1);
    if (problem !== undefined) problems.push(`${name}: ${problem}`);
  });
  runs.push(run);
  return run;
}

async function repeat(pause: number, work: (round: number) => unknown): Promise<void> {
  for (let round = 0; progress() < 1; await sleep(pause)) await work(round++);
}

const greedy = Object.values(greedySpecs).map((spec) => ({ spec, mayEnd: /more than the limit|too large/ }));
await Promise.all([
  ...Object.entries(jobKinds).map(([kind, { every, jobOf }]) =>
    repeat(every, () => void start(kind, cluster, (name) => jobOf(name, cluster, receivers))),
  ),
  repeat(greedyPause, (round) =>
    start('greedy', greedyTenant, () => greedy[round % greedy.length] ?? { spec: {} }),
  ),
  repeat(faultPause, () => faults[faultCount++ % faults.length]?.()),
  repeat(1000, () => memory.push({ at: progress(), ...megabytesOf(replicas[0]?.child.pid) })),
]);
await Promise.all(runs);

const { requests } = receivers;
const appended = await receivers.appended();
const worked = requests.filter((effect) => effect.startsWith('worker'));
for (const effect of repeatsIn([...appended, ...requests])) problems.push(`${effect} arrived twice`);
for (const name of [...overlapsIn(appended), ...overlapsIn(worked)])
  problems.push(`${name} overlapped with another holder of its mutex`);
for (const replica of replicas)
  if (!isRunning(replica.child)) problems.push(`a controller died:\n${replica.log().slice(-2000)}`);
await Promise.all(replicas.map((replica) => replica.stop()));
await node.stop();

const medianIn = (from: number): number =>
  medianOf(memory.filter(({ at }) => at >= from && at < from + 0.2).map(({ now }) => now));
const [early, late, peak] = [medianIn(0.6), medianIn(0.8), Math.max(...memory.map((sample) => sample.peak))];
for (const problem of problems.slice(0, 20)) print(problem);
if (problems.length > 0)
  for (const line of replicas[0]?.log().split('\n') ?? []) if (!line.includes('"workflow":')) print(line);
for (const ending of [...endings.keys()].toSorted()) print(`${ending}: ${endings.get(ending)}`);
const effects = appended.length + requests.filter((effect) => !effect.endsWith('/tick')).length;
print(
  `${runs.length} workflows, ${effects} effects and ${faultCount} faults in ${minutes} minutes: ${problems.length} problems`,
);
print(`The spared replica's median MB in the last two fifths: ${[early, late].map(Math.round).join(', ')}`);
print(`The peak MB of any leader: ${Math.round(peak)}`);
process.exitCode = problems.length === 0 && late / early <= maxMemoryGrowth && peak <= maxMegabytes ? 0 : 1;
