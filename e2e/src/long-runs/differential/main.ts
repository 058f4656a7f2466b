// Installs and upgrades seeded charts with plain Helm and with Belay, and exits 1 if anything differs.
import { formatDuration } from '@belay/core';
import { readRunOptions } from '../options.ts';
import { describeOutcome, differential, type ScenarioOutcome } from './differential.ts';
import { scenarioOf } from './scenario.ts';

function summaryOf(outcomes: readonly ScenarioOutcome[]): string {
  const sum = (of: (outcome: ScenarioOutcome) => number | boolean): number =>
    outcomes.reduce((total, outcome) => total + Number(of(outcome)), 0);
  return [
    `${sum(({ differences }) => differences.length === 0)} of ${outcomes.length} charts came out the same.`,
    `On Helm 3: ${sum(({ scenario }) => scenario.helm === 3)}. On Helm 4: ${sum(({ scenario }) => scenario.helm === 4)}.`,
    `With an interrupted install: ${sum(({ scenario }) => scenario.interruptions.install !== undefined)}.`,
    `With an interrupted upgrade: ${sum(({ scenario }) => scenario.interruptions.upgrade !== undefined)}.`,
    `Plain Helm ran ${sum(({ helm }) => helm.hooksRun)} hooks and refused ${sum(({ helm }) => helm.refusedDryRun)} dry runs.`,
  ].join('\n');
}

const { count, seed, launcher } = readRunOptions('differential', 200);
const startedAt = Date.now();
process.stdout.write(`Differential test with --count ${count} --seed ${seed}\n`);
const scenarios = Array.from({ length: count }, (_, index) => scenarioOf(seed + index));
const outcomes = await differential(scenarios, {
  launcher,
  onOutcome(outcome) {
    if (outcome.differences.length > 0) process.stdout.write(`${describeOutcome(outcome)}\n`);
    else process.stderr.write(`Seed ${outcome.scenario.seed}: the same\n`);
  },
});
process.stdout.write(`${summaryOf(outcomes)}\nTook ${formatDuration(Date.now() - startedAt)}\n`);
process.exitCode = outcomes.some(({ differences }) => differences.length > 0) ? 1 : 0;
