import { operations, type Scenario } from './scenario.ts';

/** The seeds that CI runs. */
export const shortSeeds = [13, 47, 118, 128, 132, 204, 235, 429, 576, 615, 655];

/** What a scenario puts to the test. */
export function coverageOf({ helm, features, interruptions, dryRun }: Scenario) {
  const kills = operations.flatMap((operation) => {
    const { victim, abandoned } = interruptions[operation] ?? {};
    return victim === undefined
      ? []
      : [`${victim} killed in an ${abandoned ? 'abandoned ' : ''}${operation}`];
  });
  return [...[...features, ...kills].map((item) => `Helm ${helm}: ${item}`), `dry run: ${dryRun.fault}`];
}
