// Interrupts installs and upgrades at seeded moments, prints how Belay and plain Helm fared, and exits 1 if Belay got one wrong.
import { formatDuration } from '@belay/core';
import { readRunOptions } from '../options.ts';
import { planFaults } from './faults.ts';
import { describeOutcome, resultsTable } from './report.ts';
import { soak } from './soak.ts';

const { count, seed, launcher } = readRunOptions('soak', 100);
const startedAt = Date.now();
process.stdout.write(`Soak with --count ${count} --seed ${seed}\n`);
const outcomes = await soak(planFaults(String(seed), count), {
  launcher,
  onOutcome: (outcome) => void process.stderr.write(`${describeOutcome(outcome)}\n`),
});
const wrong = outcomes.filter(({ tool, problems }) => tool === 'belay' && problems.length > 0);
process.stdout.write(`${resultsTable(outcomes)}Took ${formatDuration(Date.now() - startedAt)}\n`);
for (const outcome of wrong) process.stdout.write(`${describeOutcome(outcome)}\n`);
process.exitCode = wrong.length > 0 ? 1 : 0;
