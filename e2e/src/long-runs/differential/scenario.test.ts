import { expect, test } from 'vitest';
import { inputsOf } from './chart.ts';
import { coverageOf, shortSeeds } from './coverage.fixture.ts';
import { allFeatures, scenarioOf } from './scenario.ts';

test("CI's seeds cover every feature and interruption on both Helms, and every fault of a dry run", () => {
  const covered = (seeds: number[]) => new Set(seeds.map(scenarioOf).flatMap(coverageOf));
  expect(covered(shortSeeds)).toEqual(covered(Array.from({ length: 1000 }, (_, seed) => seed)));
});

test.each(allFeatures.filter((feature) => !/^(new namespace|OpenAPI validation)$/.test(feature)))(
  'the feature "%s" changes the chart',
  (feature) => {
    const variant = { operation: 'install', namespace: 'shop' } as const;
    const chart = (features: typeof allFeatures) =>
      inputsOf({ ...scenarioOf(1), features: new Set(features) }, variant).tree;
    expect(chart([feature])).toEqual(chart([feature]));
    expect(chart([feature])).not.toEqual(chart([]));
  },
);
