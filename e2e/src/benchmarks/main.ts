// Prints each benchmark as a ratio or a difference of two things measured in this run, and exits 1 if one
// misses its target. Arguments pick benchmarks by name.
import { mkdtemp, rm } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { installPackages, startSandbox } from '@belay/sandbox';
import { controller } from './controller.ts';
import { dashboard } from './dashboard.ts';
import { describe, meetsTarget, type Benchmark } from './measure.ts';
import { againstArgo, pods } from './pods.ts';
import { listing } from './releases.ts';
import { amongFinished, burst, fanOut, waitsOfFew, waitsOfMany } from './scale.ts';
import { healthyUpgrade, retry } from './upgrades.ts';
import { againstKubectl, growth, help } from './workflows.ts';

const benchmarks: Readonly<Record<string, Benchmark>> = {
  kubectl: againstKubectl,
  growth,
  upgrade: healthyUpgrade,
  retry,
  releases: listing,
  controller,
  pods,
  argo: againstArgo,
  burst,
  waits: waitsOfMany,
  'wide-waits': waitsOfFew,
  'fan-out': fanOut,
  finished: amongFinished,
  help,
  dashboard,
};

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !Object.hasOwn(benchmarks, name));
if (unknown !== undefined) {
  process.stderr.write(`No benchmark '${unknown}'. Choose from: ${Object.keys(benchmarks).join(', ')}\n`);
  process.exit(2);
}

const onProgress = (message: string): void => void process.stderr.write(`${message}\n`);
const kubectl = join(await installPackages(['kubernetes-client=1.34.3'], { onProgress }), 'kubectl');
process.stdout.write(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
for (const [name, benchmark] of Object.entries(benchmarks)) {
  if (wanted.length > 0 && !wanted.includes(name)) continue;
  const sandbox = await startSandbox();
  const folder = await mkdtemp(join(tmpdir(), 'belay-bench-'));
  try {
    for await (const comparison of benchmark({ sandbox, kubectl, folder })) {
      process.stdout.write(`${describe(comparison)}\n`);
      if (!meetsTarget(comparison)) process.exitCode = 1;
    }
  } finally {
    await sandbox.stop();
    await rm(folder, { recursive: true });
  }
}
