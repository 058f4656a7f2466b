// Installs and upgrades seeded charts with plain Helm and with Belay, and exits 1 if anything differs.
import { randomInt } from 'node:crypto';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { formatDuration, messageOf } from '@belay/core';
import { describeOutcome, differential, type Outcome } from './differential.ts';
import { scenarioOf } from './scenario.ts';

function readOptions(): { count: number; seed: number; launcher: string } {
  try {
    const text = { type: 'string' } as const;
    const { values } = parseArgs({ options: { count: text, seed: text, belay: text } });
    const { count = '200', seed = String(randomInt(1_000_000)) } = values;
    if (!/^[1-9]\d*$/.test(count)) throw new Error(`'${count}' is not a number of charts`);
    if (!/^\d{1,15}$/.test(seed))
      throw new Error(`the seed '${seed}' is not a whole number of up to 15 digits`);
    const launcher = resolve(values.belay ?? fileURLToPath(import.meta.resolve('@belay/cli/bin/belay.js')));
    return { count: Number(count), seed: Number(seed), launcher };
  } catch (error) {
    const usage = 'Usage: npm run differential -- [--count N] [--seed S] [--belay PATH]';
    process.stderr.write(`${messageOf(error)}\n${usage}\n`);
    return process.exit(2);
  }
}

function summaryOf(outcomes: readonly Outcome[]): string {
  const sum = (of: (outcome: Outcome) => number | boolean): number =>
    outcomes.reduce((total, outcome) => total + Number(of(outcome)), 0);
  return [
    `${sum(({ differences }) => differences.length === 0)} of ${outcomes.length} charts came out the same.`,
    `On Helm 3: ${sum(({ scenario }) => scenario.helm === 3)}. On Helm 4: ${sum(({ scenario }) => scenario.helm === 4)}.`,
    `With an interrupted install: ${sum(({ scenario }) => scenario.interruptions.install !== undefined)}.`,
    `With an interrupted upgrade: ${sum(({ scenario }) => scenario.interruptions.upgrade !== undefined)}.`,
    `Plain Helm ran ${sum(({ helm }) => helm.hooksRun)} hooks and refused ${sum(({ helm }) => helm.refusedDryRun)} dry runs.`,
  ].join('\n');
}

const { count, seed, launcher } = readOptions();
const startedAt = Date.now();
process.stdout.write(`Differential test with --count ${count} --seed ${seed}\n`);
const outcomes = await differential(
  Array.from({ length: count }, (_, index) => scenarioOf(seed + index)),
  {
    launcher,
    onOutcome(outcome) {
      if (outcome.differences.length > 0) process.stdout.write(`${describeOutcome(outcome)}\n`);
      else process.stderr.write(`Seed ${outcome.scenario.seed}: the same\n`);
    },
  },
);
process.stdout.write(`${summaryOf(outcomes)}\nTook ${formatDuration(Date.now() - startedAt)}\n`);
process.exitCode = outcomes.some(({ differences }) => differences.length > 0) ? 1 : 0;
