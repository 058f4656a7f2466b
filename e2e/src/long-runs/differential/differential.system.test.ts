import { expect, test } from 'vitest';
import { fileWith } from '../../harness/belay.fixture.ts';
import { launcher } from '../../harness/paths.ts';
import { shortSeeds } from './coverage.fixture.ts';
import { describeOutcome, differential } from './differential.ts';
import { scenarioOf, type Scenario } from './scenario.ts';

test("Belay's objects, hooks and dry-run verdicts are plain Helm's", async () => {
  const outcomes = await differential(shortSeeds.map(scenarioOf), { launcher });

  expect(
    outcomes
      .filter(({ differences }) => differences.length > 0)
      .map(describeOutcome)
      .join('\n'),
  ).toBe('');
  // The controls: there were hooks to see, and verdicts of both kinds.
  expect(outcomes.filter(({ helm }) => helm.hooksRun === 0)).toEqual([]);
  expect(new Set(outcomes.map(({ helm }) => helm.refusedDryRun))).toEqual(new Set([true, false]));
});

test('a program that skips hooks, changes a value and passes every dry run is caught on all three', async () => {
  const careless = `import { execFileSync } from 'node:child_process';
    const args = process.argv.slice(2);
    if (!args.includes('--dry-run=server')) execFileSync('helm', [...args, '--install', '--no-hooks', '--set=colour=red']);`;
  const scenario: Scenario = {
    ...scenarioOf(1),
    features: new Set(['hooks']),
    interruptions: { install: undefined, upgrade: undefined },
    dryRun: { operation: 'install', fault: 'unserved API' },
  };
  const [outcome] = await differential([scenario], { launcher: fileWith(careless, 'careless.mjs') });

  expect(outcome?.differences.map((text) => text.split('\n')[0])).toEqual(
    expect.arrayContaining([
      'dry run: the verdict',
      expect.stringMatching(/^install: hooks/),
      'install: objects > secrets/app-key > data > key',
    ]),
  );
});
