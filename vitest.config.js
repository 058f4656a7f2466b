import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

// Helm, kubectl and the control planes take most of the tests' processor time. This trades memory for some of it.
process.env.GOGC ??= '400';

/** Vitest starts large files first. These are small and slow, and would run alone at the end. */
const isSlow = ({ moduleId }) => /(soak|differential|install)\.system/.test(moduleId);

class SlowFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    return sorted.toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

const clusterTests = '**/*.cluster.test.ts';
const systemTests = '**/*.system.test.ts';
const deployedTests = '**/*.deployed.test.ts';
const exclude = ['**/node_modules/**', '**/dist/**', '.nx/**'];

export default defineConfig({
  ssr: { resolve: { conditions: ['@belay/source'] } },
  test: {
    // Time-outs only catch a hang: no test asserts a speed.
    testTimeout: 90_000,
    hookTimeout: 600_000,
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['**/*.test.ts'],
          exclude: [...exclude, clusterTests, systemTests, deployedTests],
          // Loading the packages afresh for each file costs as much as the tests. None of these mocks a module.
          isolate: false,
        },
      },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: [clusterTests],
          exclude,
          globalSetup: 'e2e/src/harness/shared-cluster.fixture.ts',
        },
      },
      {
        extends: true,
        test: {
          name: 'system',
          include: [systemTests],
          exclude,
          globalSetup: 'e2e/src/harness/shared-cluster.fixture.ts',
          testTimeout: 600_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'deployed',
          include: [deployedTests],
          exclude,
          globalSetup: 'e2e/src/tests/deployed/installation.fixture.ts',
          testTimeout: 600_000,
        },
      },
    ],
  },
});
