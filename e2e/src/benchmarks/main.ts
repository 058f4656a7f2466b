// Prints each benchmark as a ratio or a difference of two things measured in this run, and exits 1 if one
// misses its target. Arguments pick benchmarks by name.
import { cpus } from 'node:os';
import { installed } from '../harness/programs.ts';
import { startScratchCluster } from '../harness/scratch-cluster.ts';
import { archivePages } from './archive.ts';
import { artifacts } from './artifacts.ts';
import { controller } from './controller.ts';
import { dashboard } from './dashboard.ts';
import { diff } from './diff.ts';
import type { Benchmark } from './measure.ts';
import { badNeighbours } from './neighbours.ts';
import { againstArgo, pods } from './pods.ts';
import { listing } from './releases.ts';
import { amongFinished, burst, fanOut, waitsOfFew, waitsOfMany } from './scale.ts';
import { healthyUpgrade, retry } from './upgrades.ts';
import { manyTests } from './workflow-tests.ts';
import { againstKubectl, growth, help } from './workflows.ts';

const benchmarks: Readonly<Record<string, Benchmark>> = {
  kubectl: againstKubectl,
  growth,
  upgrade: healthyUpgrade,
  retry,
  releases: listing,
  diff,
  controller,
  pods,
  argo: againstArgo,
  artifacts,
  burst,
  neighbours: badNeighbours,
  waits: waitsOfMany,
  'wide-waits': waitsOfFew,
  'fan-out': fanOut,
  finished: amongFinished,
  archive: archivePages,
  test: manyTests,
  help,
  dashboard,
};

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !Object.hasOwn(benchmarks, name));
if (unknown !== undefined) {
  process.stderr.write(`No benchmark '${unknown}'. Choose from: ${Object.keys(benchmarks).join(', ')}\n`);
  process.exit(2);
}

const kubectl = await installed('kubectl');
process.stdout.write(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
for (const [name, benchmark] of Object.entries(benchmarks)) {
  if (wanted.length > 0 && !wanted.includes(name)) continue;
  await using cluster = await startScratchCluster();
  for await (const result of benchmark({ ...cluster, kubectl })) {
    process.stdout.write(`${result.line}\n`);
    if (!result.isMet) process.exitCode = 1;
  }
}
