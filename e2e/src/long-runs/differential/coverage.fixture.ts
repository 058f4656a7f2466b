import { stages, type Scenario } from './scenario.ts';

/** The seeds that CI runs. */
export const shortSeeds = [13, 47, 118, 128, 132, 204, 235, 429, 576, 615, 655];

/** What a scenario puts to the test. */
export function coverageOf({ helm, features, interruptions, dryRun }: Scenario) {
  const killings = stages.flatMap((stage) => {
    const { victim, abandoned } = interruptions[stage] ?? {};
    return victim === undefined ? [] : [`${victim} killed in an ${abandoned ? 'abandoned ' : ''}${stage}`];
  });
  return [...[...features, ...killings].map((item) => `Helm ${helm}: ${item}`), `dry run: ${dryRun.fault}`];
}
