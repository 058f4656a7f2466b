// Interrupts installs and upgrades at seeded moments, prints how Belay and plain Helm fared, and exits 1 if Belay got one wrong.
import { randomInt } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { formatDuration, messageOf } from '@belay/core';
import { planFaults } from './faults.ts';
import { describeOutcome, scoreboard } from './report.ts';
import { soak } from './soak.ts';

function readOptions(): { count: number; seed: string } {
  try {
    const { values } = parseArgs({ options: { count: { type: 'string' }, seed: { type: 'string' } } });
    const { count = '100', seed = String(randomInt(1_000_000)) } = values;
    if (!/^[1-9]\d*$/.test(count)) throw new Error(`'${count}' is not a number of faults`);
    return { count: Number(count), seed };
  } catch (error) {
    process.stderr.write(`${messageOf(error)}\nUsage: npm run soak -- [--count N] [--seed S]\n`);
    return process.exit(2);
  }
}

const { count, seed } = readOptions();
const startedAt = Date.now();
process.stdout.write(`Soak with --count ${count} --seed ${seed}\n`);
const outcomes = await soak(planFaults(seed, count), {
  launcher: fileURLToPath(import.meta.resolve('@belay/cli/bin/belay.js')),
  onOutcome: (outcome) => void process.stderr.write(`${describeOutcome(outcome)}\n`),
});
const wrong = outcomes.filter(({ tool, problems }) => tool === 'belay' && problems.length > 0);
process.stdout.write(`${scoreboard(outcomes)}Took ${formatDuration(Date.now() - startedAt)}\n`);
for (const outcome of wrong) process.stdout.write(`${describeOutcome(outcome)}\n`);
process.exitCode = wrong.length > 0 ? 1 : 0;
